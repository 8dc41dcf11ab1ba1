#!/usr/bin/env bash
# Checks other targets: a static C host on musl, with no ONNX Runtime; and the kernels for Arm, under emulation.
#
#     .ci/targets.sh SCRATCH
set -euo pipefail
scratch=$1/targets
fsner=target/debug/fsner
musl=$(uname -m)-unknown-linux-musl
arm=(aarch64-unknown-linux-musl armv7-unknown-linux-musleabihf)
if ! rustup target add "$musl" "${arm[@]}"; then
    echo "NOT CHECKED: musl and Arm, since rustup cannot install their standard libraries" >&2
    exit
fi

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

for target in "${arm[@]}"; do
    emulator=qemu-aarch64
    [[ $target == aarch64* ]] || emulator=qemu-arm
    cargo test --locked -p fsner-kernels --lib --target "$target" \
        --config "target.$target.linker='rust-lld'" --config "target.$target.runner='$emulator'"
done
