#!/usr/bin/env bash
# Checks other targets: a static C host on musl, with no ONNX Runtime; the kernels for Arm, under emulation; and that
# the library compiles for macOS and Windows.
#
#     .ci/targets.sh SCRATCH
set -euo pipefail
scratch=$1/targets
fsner=target/debug/fsner
musl=$(uname -m)-unknown-linux-musl
arm=aarch64-unknown-linux-musl
others=(aarch64-apple-darwin x86_64-pc-windows-gnu)
rustup target add "$musl" "$arm" "${others[@]}"

make --silent install-library PROFILE=dev ENCODER=fast TARGET="$musl" PREFIX="$scratch"
musl-gcc -static -I "$scratch/include" bindings/samples/tag.c "$scratch/lib/libfsner.a" -o "$scratch/tag"
$fsner learn examples/names.txt --speed fast -o "$scratch/names.fsner"
$fsner tag "$scratch/names.fsner" examples/news.txt | python3 -c '
import json, sys
for number, line in enumerate(sys.stdin, 1):
    for span in json.loads(line)["spans"]:
        print(number, span["label"], span["text"], sep="\t")' >"$scratch/expected"
[ -s "$scratch/expected" ]
"$scratch/tag" "$scratch/names.fsner" <examples/news.txt | diff "$scratch/expected" -

cargo test --locked -p fsner-kernels --lib --target $arm \
    --config "target.$arm.linker='rust-lld'" --config "target.$arm.runner='qemu-aarch64'"

for target in "${others[@]}"; do
    cargo check --locked -p fsner-c --target "$target"
done
