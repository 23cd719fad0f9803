# From the repository's root: docker build -f deploy/Dockerfile -t hookline:0.1.0 .
# librdkafka needs make, pkg-config and OpenSSL's headers in the first image, and libssl in the second. These have them.
ARG BUILD_IMAGE=docker.io/library/rust:1.95-trixie
ARG RUN_IMAGE=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
# jemalloc must be built for the largest pages that it may meet, which on Arm are 64 KiB.
ENV AARCH64_UNKNOWN_LINUX_GNU_JEMALLOC_SYS_WITH_LG_PAGE=16
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package hookline && cp target/release/hookline /hookline

FROM ${RUN_IMAGE}
COPY --from=build /hookline /usr/local/bin/hookline
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/hookline"]
