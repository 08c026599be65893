# From the repository's root: docker build --file deploy/Dockerfile --tag sprag .
# A container that runs jobs needs the security options of compose.yaml's worker, or bubblewrap does not start.

FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/build \
    cargo install --locked --path . --target-dir /build --root /installed

FROM debian:trixie-slim
# Sprag fetches other versions, and Go, Java, Rust and database servers, into its data folder when they are needed.
# Add Debian's packages for what it does not fetch, such as ruby-bundler or composer.
ARG TOOLCHAINS="build-essential nodejs npm python3 python3-dev python3-pip python3-venv"
# PostgreSQL gets the locale that its own image has.
# Debian drops a version when it has a fix, so none is pinned. The list is meant to be split into words.
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git locales perl tini $TOOLCHAINS \
    && rm -rf /var/lib/apt/lists/* \
    && localedef --inputfile en_US --charmap UTF-8 en_US.UTF-8 \
    && useradd --uid 10001 --user-group --home-dir /var/lib/sprag --shell /usr/sbin/nologin sprag \
    && install --directory --owner sprag --group sprag --mode 700 /var/lib/sprag
COPY --from=build /installed/bin/sprag /usr/local/bin/sprag

USER 10001:10001
ENV SPRAG_DATA_DIR=/var/lib/sprag SPRAG_LISTEN=0.0.0.0:3000
VOLUME /var/lib/sprag
EXPOSE 3000
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:3000/healthz"]
ENTRYPOINT ["tini", "--", "sprag"]
CMD ["serve"]
