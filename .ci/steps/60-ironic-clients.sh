#!/usr/bin/env bash
# Ironic's own test suite and clients, and an import from real Ironic, from Debian 12, and conda-forge's newer
# clients. Run it as root.
set -euo pipefail
packages=(ironic-tempest-plugin python3-ironic python3-ironicclient python3-openstacksdk)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
clients="$PWD/.cache/ironic-clients"
[ -x "$clients/bin/baremetal" ] || micromamba create -y -q -p "$clients" -c conda-forge python-ironicclient openstacksdk

npm run build
npx vitest run --project clients
npm run test:microsoft -- --project clients test/clients/clients.test.ts
