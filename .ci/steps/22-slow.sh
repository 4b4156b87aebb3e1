#!/usr/bin/env bash
# Large fleets, and the tests that start many processes. Jobs there call Debian's packing programs.
set -euo pipefail
packages=(bzip2 unzip util-linux zip zstd)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
npm run test:slow
