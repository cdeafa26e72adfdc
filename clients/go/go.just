# Test the Go client, its guide and the supervisor against the real sidecar
test-go: guests
    {{ build_host }}
    {{ need }} go && ROLLGATE_BIN="$PWD/target/debug/rollgate" go -C clients/go test -count=1 -timeout=20m -tags=plugins ./...

# Run gofmt and go vet on the Go client
lint-go:
    {{ need }} go && gofmt -d clients/go | diff /dev/null -
    {{ need }} go && go -C clients/go vet -tags=plugins ./...

# Watch a Go supervisor replace a stuck release, outlast a delayed registration and follow a swapped plugin
example-supervisor: guests
    {{ build_host }}
    {{ need }} go && ROLLGATE_BIN="$PWD/target/debug/rollgate" go -C clients/go run ./examples/supervisor
