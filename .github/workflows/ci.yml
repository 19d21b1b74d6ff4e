name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, because Ubuntu's Chromium is a snap.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      # For geckodriver and Docker Compose, which Debian lacks.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
