# A tag such as v1.2.3 publishes the programs and the image. The release stays a draft until all of them are there.
name: Release
on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

env:
  GH_REPO: ${{ github.repository }}

jobs:
  draft:
    name: Draft
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Create the draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md

  program:
    name: Program for ${{ matrix.target }}
    needs: draft
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # to upload to the release
    strategy:
      matrix:
        include:
          # The oldest Ubuntu, so that the program runs with its C library too.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    env:
      ARCHIVE: sprag-${{ matrix.target }}.tar.gz
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install --profile minimal --no-self-update "$rust"
          cargo "+$rust" build --locked --release
          target/release/sprag --version
          tar -czf "$ARCHIVE" LICENSE-APACHE LICENSE-MIT -C target/release sprag
          shasum --algorithm 256 "$ARCHIVE" >"$ARCHIVE.sha256"
      - name: Upload
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$GITHUB_REF_NAME" "$ARCHIVE" "$ARCHIVE.sha256" --clobber

  image:
    name: Image for ${{ matrix.platform }}
    needs: draft
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write # to push the image
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, platform: amd64}
          - {runner: ubuntu-24.04-arm, platform: arm64}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build
        run: docker build --file deploy/Dockerfile --tag "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$PLATFORM" .
      - name: Push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$PLATFORM"

  publish:
    name: Publish
    needs: [program, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to publish the release
      packages: write # to tag the image
    steps:
      - name: Tag one image for both platforms, and publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          gh release edit "$GITHUB_REF_NAME" --draft=false
