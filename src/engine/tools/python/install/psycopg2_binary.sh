#!/bin/sh
# Takes a virtualenv in which psycopg2-binary is installed, and records it as psycopg2. The two hold the same module,
# and pip, uv and Poetry then see no need to compile it.
set -eu
for record in "$1"/lib/python*/site-packages/psycopg2_binary-*.dist-info; do
  renamed=${record%/*}/psycopg2-${record##*/psycopg2_binary-}
  sed 's/^Name: psycopg2.binary/Name: psycopg2/' "$record/METADATA" >"$record/METADATA.new"
  mv "$record/METADATA.new" "$record/METADATA"
  mv "$record" "$renamed"
done
