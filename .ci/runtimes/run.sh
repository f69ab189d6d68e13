#!/usr/bin/env bash
# Usage: run.sh TARBALL, after `npm ci`. Uses that package in Node, Chromium, workerd, Deno and Bun.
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

bundle() { "$here/../../node_modules/.bin/esbuild" --bundle --format=esm --log-level=warning "$@"; }
# The conditions are those that Wrangler bundles with.
bundle worker.mjs --conditions=workerd,worker,browser --outfile=worker.bundle.mjs
bundle page.mjs --outfile=page.bundle.mjs

# Each server gives its command ANTHROPIC_BASE_URL. Only the reply to the tool's result has these words.
converse() {
  echo "-- $1"
  claude-rx-harness replay node_modules/claude-rx/fixtures/london --speed 0 -- bash -c "$1" </dev/null | grep 'In London'
}
call_endpoints() {
  echo "-- $1"
  node endpoints-server.mjs "$1" </dev/null | grep 'Every endpoint works'
}

converse 'workerd test worker.capnp main:roundTrip'
converse "deno run --no-prompt --allow-net main.mjs roundTrip \$ANTHROPIC_BASE_URL"
converse "bun --no-install main.mjs roundTrip \$ANTHROPIC_BASE_URL"

call_endpoints "'${USER_NODE:-node}' main.mjs endpoints \$ANTHROPIC_BASE_URL"
call_endpoints 'workerd test worker.capnp main:endpoints'
call_endpoints "deno run --no-prompt --allow-net main.mjs endpoints \$ANTHROPIC_BASE_URL"
call_endpoints "bun --no-install main.mjs endpoints \$ANTHROPIC_BASE_URL"
# The page reports to the server, which then ends the browser. No host name resolves, so only that server is reached.
call_endpoints "exec chromium --headless --no-sandbox --disable-background-networking --no-proxy-server --log-level=3 \
  --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir='$scratch/chromium' \$ANTHROPIC_BASE_URL"
