# Test the Go client, its guide and the supervisor against the real sidecar
test-go: guests
    {{ build_host }}
    {{ need }} go && ROLLGATE_BIN="$PWD/target/debug/rollgate" go -C clients/go test -count=1 -timeout=20m -tags=plugins ./...

# Run gofmt and go vet on the Go client
lint-go:
    {{ need }} go && gofmt -d clients/go | diff /dev/null -
    {{ need }} go && go -C clients/go vet -tags=plugins ./...
    {{ need }} go && CGO_ENABLED=0 go -C clients/go/examples/node-operator vet .

# Watch a Go supervisor replace a stuck release, outlast a delayed registration and follow a swapped plugin
example-supervisor: guests
    {{ build_host }}
    {{ need }} go && ROLLGATE_BIN="$PWD/target/debug/rollgate" go -C clients/go run ./examples/supervisor

# Test the controller-runtime operator against a local Kubernetes API server. Takes flags of `go test`
test-node-operator *flags: guests
    {{ build_host }}
    {{ need }} go kubernetes && CGO_ENABLED=0 ROLLGATE_BIN="$PWD/target/debug/rollgate" \
        go -C clients/go/examples/node-operator test -count=1 -timeout=20m -parallel=4 -vet=off . "$@"

# Test the Go SDK for plugins against the contract and the built-in plugins
test-go-sdk:
    {{ build_host }}
    {{ need }} go && ROLLGATE_BIN="$PWD/target/debug/rollgate" go -C guests/go test -count=1 ./...

# Run gofmt and go vet on the Go SDK for plugins
lint-go-sdk:
    {{ need }} go && gofmt -d guests/go host/cli/scaffold-go/starters | diff /dev/null -
    {{ need }} go && go -C guests/go vet ./... && GOOS=wasip1 GOARCH=wasm go -C guests/go vet ./...
