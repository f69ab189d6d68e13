#!/usr/bin/env bash
# Usage: run.sh TARBALL, after `npm ci`. Runs a tool round trip from that package in workerd, Deno and Bun.
set -euo pipefail
tarball=$(realpath "$1")
here=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export DENO_DIR="$scratch/deno" DENO_NO_UPDATE_CHECK=1 DO_NOT_TRACK=1

cp -r "$here" "$scratch/project" && cd "$scratch/project"
npm ci --no-audit --no-fund
npm install --no-audit --no-fund "$tarball"
PATH="$PWD/node_modules/.bin:$PATH"

# The conditions are those that Wrangler bundles with.
"$here/../../node_modules/.bin/esbuild" worker.mjs --bundle --format=esm --conditions=workerd,worker,browser \
  --outfile=worker.bundle.mjs --log-level=warning

# The replay server gives its command ANTHROPIC_BASE_URL. Only the reply to the tool's result has these words.
try() {
  echo "-- $1"
  claude-rx-harness replay node_modules/claude-rx/fixtures/london --speed 0 -- bash -c "$1" </dev/null | grep 'In London'
}

try 'workerd test worker.capnp'
try "deno run --no-prompt --allow-net main.mjs \$ANTHROPIC_BASE_URL"
try "bun --no-install main.mjs \$ANTHROPIC_BASE_URL"
