# The rollgate command and sidecar. This file is unbuilt: the project's tests have no Docker engine.
# From the repository's root: docker build --file deploy/Dockerfile --tag rollgate:0.1.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The built-in plugins are committed, so this needs no WebAssembly toolchain.
RUN cargo build --release --locked

# glibc, because wasmtime's security policy does not cover musl.
FROM debian:bookworm-slim
RUN install --directory --owner 65532 --group 65532 /var/lib/rollgate
COPY --from=build /src/target/release/rollgate /usr/local/bin/rollgate
# For registries and for PostgreSQL over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /usr/share/doc/rollgate/LICENSE
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /var/lib/rollgate
EXPOSE 7420
ENTRYPOINT ["rollgate"]
CMD ["--help"]
