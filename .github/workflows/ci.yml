name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian, whose apt has Chromium itself and not a snap
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
