#!/usr/bin/env python3
"""Compares what the user docs show with its record: Rust names, C declarations, flags, routes and metrics.

cargo doc --no-deps --workspace --lib && cargo build --workspace
.ci/surface.py [--record]

A program that follows a release's user docs keeps working. So a new line is a promise, which --record makes. A recorded
line may go only where users gain by that, and CHANGELOG.md must name it in the upgrade step. What no doc shows may change
freely, and is not recorded.
"""

import argparse
import html
import json
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "tests/release/surface.txt"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
SERVE = ROOT / "src/bin/fsner/services/http"


def one_line(code: str) -> str:
    """The same for any wrapping."""
    code = " ".join(code.split())
    return re.sub(r"(?<=\() |,? (?=\))|,$", "", code)


def from_html(markup: str) -> str:
    return one_line(html.unescape(re.sub(r"<[^>]+>", "", re.sub("</?div", r" \g<0>", markup))).replace("ⓘ", ""))


def rust_item(page: Path) -> Iterator[str]:
    """What one page of rustdoc declares. Blanket implementations are not ours."""
    name, text = page.stem.split(".")[1], page.read_text().split('id="blanket-implementations"')[0]
    own, _, automatic = text.partition('id="synthetic-implementations"')
    own, _, traits = own.partition('id="trait-implementations"')
    # An alias's page also declares what it stands for.
    own = own.partition('id="aliased-type"')[0]
    [declaration] = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', own, re.DOTALL)
    # An enum's variants have lines of their own, and so have a non-exhaustive struct's fields, so that both may grow.
    head, _, body = from_html(declaration).partition(" { ")
    may_grow = page.name.startswith("enum.") or head.startswith("#[non_exhaustive]")
    yield head if may_grow else from_html(declaration).split(" { /*")[0]
    if may_grow and page.name.startswith("struct."):
        yield from (f"{name}: {field}" for field in re.findall(r"(pub \w+: .+?),(?= pub | \})", body))
    for member in map(from_html, re.findall(r'<h[34] class="code-header">(.*?)</h[34]>', own, re.DOTALL)):
        if not member.startswith("impl"):
            yield f"{name}: {member}"
    for level, header in re.findall(r'<h([34]) class="code-header">(.*?)</h[34]>', traits, re.DOTALL):
        if level == "3" and "StructuralPartialEq" not in header:
            yield from_html(header)
    for header in map(from_html, re.findall(r'<h3 class="code-header">(.*?)</h3>', automatic, re.DOTALL)):
        if re.search(r" (Send|Sync) for", header):
            yield header


def words_in_docs() -> set[str]:
    """Those of the manual's code, and of the Rust documentation's examples."""
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    source = "".join(file.read_text() for file in sorted(ROOT.glob("src/**/*.rs")))
    comments = "\n".join(re.findall(r"^ *//[/!] ?(?!# )(.*)", source, re.MULTILINE))
    code = re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL) + re.findall(r"```.*?```", comments, re.DOTALL)
    return set(re.findall(r"\w+", " ".join(code)))


def name_of(line: str) -> str:
    """What a program spells to use the line's item."""
    forms = [r"--[\w-]+", r"\bfn (\w+)", r"\b(?:const|struct|enum|type|feature|metric) ([\w-]+)", r"\b(fsner_\w+)\("]
    found = next(filter(None, (re.search(form, line) for form in [*forms, r"pub (\w+):", r"([\w/]+)\W*$"])))
    return found[found.lastindex or 0]


def rust() -> Iterator[str]:
    folder, shown = TARGET / "doc/fsner", words_in_docs()
    for page in re.findall(r'<li><a href="([^"#]+\.html)">', (folder / "all.html").read_text()):
        # What a type implements goes with it, as do an enum's variants.
        lines = [
            line
            for line in rust_item(folder / page)
            if not re.search(r"\b(fn|pub \w+:|const)", line) or name_of(line) in shown
        ]
        if page.split(".")[1] in shown or any("fn " in line for line in lines):
            yield from lines
    yield from (f"feature {name}" for name in tomllib.loads((ROOT / "Cargo.toml").read_text())["features"])


def c() -> Iterator[str]:
    """bindings/check.sh holds the libraries' symbols to this header."""
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "bindings/include/fsner.h").read_text(), flags=re.DOTALL)
    yield from map(one_line, re.findall(r"^#define \w+ .+", header, re.MULTILINE))
    header = re.sub(r'^(#.*|extern "C" \{|\})$', "", header, flags=re.MULTILINE)
    yield from map(one_line, re.findall(r"(?:[^;{]|\{[^}]*\})+;", header))


def flags(program: str, *command: str) -> Iterator[str]:
    """Each command, its operands, and each flag with each of its values."""
    words = " ".join([program, *command])
    said = subprocess.run([TARGET / "debug" / program, *command, "-h"], check=True, capture_output=True, text=True)
    yield words
    for heading, body in re.findall(r"^(\w[^:\n]*):\n((?:(?:  .*)?\n)+)", said.stdout, re.MULTILINE):
        for entry in re.split(r"\n(?=  \S|      --)", "\n" + body)[1:]:
            term = re.split(r"\s{2,}", entry.strip())[0]
            if heading == "Commands":
                yield from flags(program, *command, term) if term != "help" else ()
            elif term.startswith(("-", "<", "[")) and term != "-h, --help":
                yield f"{words} {term}"
                for values in re.findall(r"\[possible values: (.*?)\]", one_line(entry)):
                    yield from (f"{words} {term} = {value}" for value in values.split(", "))


def http() -> Iterator[str]:
    """The services' tests hold the server to this description."""
    for path, methods in json.loads((SERVE / "openapi.json").read_text())["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)
    sources = [SERVE / "metrics.rs", SERVE.parent / "shared/prometheus.rs", SERVE.parent / "nats/probes.rs"]
    families = re.findall(r'\.(?:counter|gauge|family)\(\s*"(\w+)"', "".join(map(Path.read_text, sources)))
    yield from (f"metric fsner_{name}" for name in families)


def main(record: bool) -> int:
    parts = {"rust": rust(), "c": c(), "cli": [*flags("fsner"), *flags("fsner-train")], "http": http()}
    now = {f"{part}\t{line}" for part, lines in parts.items() for line in lines}
    recorded = set(RECORD.read_text().splitlines())
    changelog = (ROOT / "CHANGELOG.md").read_text()
    broken = sorted(
        line for line in recorded - now if not re.search(rf"`[^`]*{re.escape(name_of(line))}\b[^`]*`", changelog)
    )
    for line in broken:
        print(f"gone, with no upgrade step in CHANGELOG.md: {line}", file=sys.stderr)
    if record:
        RECORD.write_text("".join(f"{line}\n" for line in sorted({*now, *broken})))
        return bool(broken)
    for line in sorted((now ^ recorded) - set(broken)):
        print(f"{'new' if line in now else 'gone'}; run .ci/surface.py --record: {line}", file=sys.stderr)
    return now != recorded


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--record", action="store_true", help="adds new lines, and drops those that the changelog names"
    )
    sys.exit(main(parser.parse_args().record))
