# The image holds one static binary and the CA roots that an https Pushgateway needs.
# To package a binary that is already built, replace the first stage: see docs/install.md.

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo rustc --locked --release --bin gleaner -- -C target-feature=+crt-static \
    && install -D target/release/gleaner /out/gleaner \
    && install -m 644 /etc/ssl/certs/ca-certificates.crt /out/

FROM scratch
LABEL org.opencontainers.image.title="gleaner" \
      org.opencontainers.image.description="A safe, fast garbage collector for Kubernetes" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/gleaner /gleaner
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/gleaner"]
CMD ["--help"]
