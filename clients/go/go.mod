module rollgate.example/rollgate

go 1.24
