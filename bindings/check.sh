#!/usr/bin/env bash
# Checks an installation from the outside, as a user's build would meet it.
#
#     bindings/check.sh PREFIX [RELOADS]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=$(cd "$1" && pwd)
examples=$here/../examples
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
# There is no cache to find a runtime in or to write to.
unset FSNER_RUNTIME XDG_CACHE_HOME
export HOME=/nonexistent PKG_CONFIG_PATH=$prefix/lib/pkgconfig PATH=$prefix/bin:$PATH
runtime=$prefix/lib/fsner/libonnxruntime.so.1
# Installed only with the built-in encoder.
card=$prefix/share/doc/fsner/models/README.md
ln -s "$here/../models/en-1" encoder

fail() {
    echo "bindings/check.sh: $*" >&2
    exit 1
}

echo "Symbols"
grep -oE '\bfsner_[a-z_]+\(' "$prefix/include/fsner.h" | tr -d '(' | sort -u >declared
nm -D --defined-only --format=just-symbols "$prefix/lib/libfsner.so" | sort | diff declared -
nm -g --defined-only --format=just-symbols "$prefix/lib/libfsner.a" | sort | diff declared -
readelf -d "$prefix/lib/libfsner.so" >dynamic
grep -q 'soname: \[libfsner.so.1\]' dynamic || fail "the soname is missing"
if grep NEEDED dynamic | grep -vE '\[(libc|libm|libdl|libpthread|libgcc_s|ld-linux[^.]*)\.so'; then
    fail "the library needs more than the C library"
fi
if nm -D --undefined-only "$prefix/lib/libfsner.so" |
    grep -wE 'socket|connect|bind|listen|accept4?|getaddrinfo|gethostbyname|sendto|setenv|signal|fork|execvp|exit'; then
    fail "the library links network code, or calls that a guest must not make"
fi

echo "Tables"
sed 's/](user)/](account)/g; s/](ip)/](source)/g' "$examples/ssh.txt" >renamed.txt
{
    fsner learn "$examples/ssh.txt" --name ssh -o ssh.fsner
    fsner learn renamed.txt --name ssh --revision 2 -o renamed.fsner
    fsner learn "$examples/names.txt" --encoder none --recognise email=email -o contacts.fsner
    fsner keygen key
    fsner sign ssh.fsner --key key -o signed-1.fsner
    fsner sign renamed.fsner --key key -o signed-2.fsner
    [ ! -f "$card" ] || fsner learn "$examples/names.txt" -o names.fsner
    [ ! -f "$card" ] || fsner learn "$examples/names.txt" --encoder ./encoder -o folder.fsner
} >log 2>&1 || fail "$(cat log)"
cp "$here/../tests/release/format-1/prose-fitted.fsner" first-release.fsner
head -c 5000 ssh.fsner >cut.fsner
{ head -c 5000 ssh.fsner && printf 'garbled' && tail -c +5008 ssh.fsner; } >garbled.fsner

read -ra fsner <<<"$(pkg-config --cflags --libs fsner) -pthread -ldl -Wl,-rpath,$prefix/lib"
strict=(-Wall -Wextra -pedantic -Werror -g)
sanitize=(-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

# Runs a test, which must succeed without a word: the library never prints.
quietly() {
    "$@" >said 2>&1 || fail "$1 failed: $(cat said)"
    [ ! -s said ] || fail "$1 printed: $(cat said)"
}

echo "Calls, under the address and leak sanitizers"
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/tests/calls.c" "${fsner[@]}" -o calls
c++ -std=c++17 "${strict[@]}" "${sanitize[@]}" "$here/tests/wrapper.cpp" "${fsner[@]}" -o wrapper
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/tests/products.c" "${fsner[@]}" -o products
c++ -std=c++17 "${strict[@]}" "${sanitize[@]}" "$here/tests/host.cpp" "${fsner[@]}" -o host
quietly ./calls
quietly ./host
if [ -f "$card" ]; then quietly ./products builtin; else quietly ./products; fi
quietly ./wrapper
cc -std=c99 "${strict[@]}" "$here/tests/reloads.c" "${fsner[@]}" -o reloads
./reloads "${2:-500}"

echo "C++ without exceptions"
echo '#include <fsner.h>' | c++ -std=c++17 "${strict[@]}" -fno-exceptions -I "$prefix/include" -fsyntax-only -x c++ -
if c++ -std=c++17 -fno-exceptions -I "$prefix/include" -fsyntax-only -x c++ - <<<'#include <fsner.hpp>' 2>said; then
    fail "fsner.hpp has no way to report a failure without exceptions"
fi
[ "$(grep -c ' error: ' said)" = 1 ] || fail "fsner.hpp should give one clear error: $(cat said)"

echo "A program that was compiled against the first release's header"
cc -std=c99 "${strict[@]}" -I "$here/tests/released" "$here/samples/tag.c" "${fsner[@]}" -o released

echo "Samples"
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/samples/tag.c" "${fsner[@]}" -o tag
c++ -std=c++17 "${strict[@]}" "${sanitize[@]}" "$here/samples/stream.cpp" "${fsner[@]}" -o stream
{ cmake -S "$here/samples" -B cmake -DCMAKE_PREFIX_PATH="$prefix" && cmake --build cmake -t tag tag_static; } >log || fail "$(cat log)"
cc -std=c99 "${strict[@]}" -static -I "$prefix/include" "$here/samples/tag.c" "$prefix/lib/libfsner.a" -lm -o tag_whole 2>log || fail "$(cat log)"
cases=("ssh.fsner auth.log" "contacts.fsner letter.txt")
[ ! -d "$prefix/lib/fsner/encoders" ] || cases+=("first-release.fsner news.txt")
[ ! -f "$card" ] || cases+=("names.fsner news.txt")
for case in "${cases[@]}"; do
    read -r table text <<<"$case"
    fsner tag "$table" "$examples/$text" | python3 -c '
import json, sys
for number, line in enumerate(sys.stdin, 1):
    for span in json.loads(line)["spans"]:
        print(number, span["label"], span["text"], sep="\t")' >expected
    [ -s expected ] || fail "the program finds nothing in $text"
    for sample in ./released ./tag ./stream cmake/tag cmake/tag_static ./tag_whole; do
        "$sample" "$table" <"$examples/$text" | diff expected -
    done
done
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/samples/learn.c" "${fsner[@]}" -o learn
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/samples/poll.c" "${fsner[@]}" -o poll
c++ -std=c++17 "${strict[@]}" "${sanitize[@]}" "$here/samples/redact.cpp" "${fsner[@]}" -o redact
{ ./learn own.fsner <"$examples/ssh.txt" && ./learn own.fsner <"$examples/sudo.txt"; } 2>log || fail "$(cat log)"
./redact own.fsner <"$examples/auth.log" >redacted
fsner tag own.fsner "$examples/auth.log" --format redact | diff redacted -
cc -std=c99 "${strict[@]}" "${sanitize[@]}" "$here/samples/ask.c" "${fsner[@]}" -o ask
line=$(head -n 1 "$examples/auth.log")
[ "$(./ask own.fsner "$line" 2>seen)" = "You said: $line" ] || fail "ask has not restored the line"
grep -q '<ip_1>' seen || fail "ask has shown the model an address"
./redact own.fsner --fields <"$examples/auth.log" >typed
fsner tag own.fsner "$examples/auth.log" --format fields --year 2026 --zone UTC | diff typed -
grep -q '"command"' typed || fail "learn.c did not add to its table"
[ "$(./poll own.fsner <"$examples/auth.log" | grep -c exact)" = "$(grep -c '"exact":true' typed)" ] || fail "poll.c differs"
python3 "$here/samples/offsets.py" "$prefix/lib/libfsner.so" ssh.fsner \
    'Mar 17 09:00:21 café sshd[1]: Failed password for zoë from 10.4.7.5 port 22 ssh2' >offsets
grep -qxP '59\t67\tip\t10.4.7.5' offsets || fail "offsets.py gave: $(cat offsets)"

if [ -f "$card" ] && [ -f "$runtime" ]; then
    echo "A good guest"
    cc -std=c99 "${strict[@]}" "$here/tests/guest.c" "${fsner[@]}" -o guest
    cp "$runtime" hosts-own-runtime.so
    quietly ./guest "$runtime"
    quietly ./guest ./hosts-own-runtime.so
fi
echo "All is well."
