module rollgate.example/sdk

go 1.24
