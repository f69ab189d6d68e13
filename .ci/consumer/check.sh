#!/usr/bin/env bash
# Usage: check.sh PAGE..., in a copy of this folder that has the package installed. USER_NODE names the users' Node.
set -euo pipefail
user_node=${USER_NODE:-node}
# The SDKs read these. Each test gives its own dummy credentials and its own server.
unset "${!ANTHROPIC_@}" "${!AWS_@}" "${!GOOGLE_@}"

node extract-examples.mjs "$@"
npx tsc
node completions.mjs
"$user_node" node_modules/.bin/jest --testMatch '**/compiled/**/*.test.cjs'
"$user_node" node_modules/.bin/vitest run --globals --testTimeout 30000 --exclude '**/*.cts' --exclude 'compiled/**'
