#!/usr/bin/env bash
# Large fleets, and the tests that start many processes.
set -euo pipefail
npm run test:slow
