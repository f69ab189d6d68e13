#!/bin/sh
# Compiles client.ts to dist/client, with the first Node on PATH that is new enough for the compiler.
IFS=:
for folder in $PATH; do
  if "$folder/node" -e 'process.exitCode = parseInt(process.versions.node) >= 24 ? 0 : 1' 2>/dev/null; then
    exec "$folder/node" node_modules/.bin/scriptc build client.ts --backend c --strip --no-keep-c --out dist/client
  fi
done
echo 'The native client needs Node 24 or later on PATH to compile.' >&2
exit 1
