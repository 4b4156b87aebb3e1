#!/usr/bin/env bash
# The same tests on the newest Node that Azure's template offers.
set -euo pipefail
prefix="$PWD/.cache/node-24"
[ -x "$prefix/bin/node" ] || micromamba create -y -q -p "$prefix" -c conda-forge 'nodejs=24'
export PATH="$prefix/bin:$PATH"
node --version | grep '^v24\.'
npm test
