#!/usr/bin/env bash
# Prints the licences of the Rust crates that are compiled into the program and the library.
set -euo pipefail
shopt -s nullglob

# The numbering plans are taken from `phonenumber` while building.
{
    cargo tree --locked -p fsner --edges normal,no-proc-macro --prefix none --format '{p} {l}' "$@"
    cargo tree --locked -p phonenumber --depth 0 --format '{p} {l}'
} |
    sed 's/ (\*)$//' | grep -v '^fsner ' | sort -u |
    while read -r name version licence; do
        printf '\n======== %s %s: %s\n' "$name" "$version" "$licence"
        for file in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${version#v}"/{LICEN[SC]E,COPYING,NOTICE}*; do
            if [ -f "$file" ]; then
                printf '\n-------- %s\n\n' "${file##*/}"
                cat "$file"
            fi
        done
    done
