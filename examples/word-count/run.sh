#!/bin/sh
# Counts the words of 20 MB of text on two workers, and compares the result with `sort | uniq -c`.
# It needs a running service: see README.md.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cli="$here/../../dist/src/cli/main.js"
work=$(mktemp -d)
workers=
trap 'kill $workers 2>/dev/null || true; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

node "$here/make-text.mjs" "${1:-20}" >"$work/text.txt"
for name in word-count-1 word-count-2; do
  node "$cli" worker --name "$name" --cores 2 --memory 1g --folder "$work/workers" >"$work/$name.log" &
  workers="$workers $!"
done

node "$cli" submit --name 'word count' --input "$work/text.txt" --output "$work/counts" \
  --file "$here/map.sh" --mapper ./map.sh --reducer 'uniq -c' --maps 8 --reduces 2

export LC_ALL=C
sh "$here/map.sh" <"$work/text.txt" | sort | uniq -c >"$work/expected"
sort -m -k 2 "$work"/counts/part-* | cmp - "$work/expected"
echo "All $(wc -l <"$work/expected") counts equal those of sort | uniq -c."
