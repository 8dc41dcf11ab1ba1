#!/usr/bin/env python3
"""Measures what a C host pays for prose, with one installation beside another: size, start, memory and speed.

embedded.py PREFIX OTHER_PREFIX DATA/prose/conll2003 [--spacy PEERS/spacy/bin/python] [--without-vnni]
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from statistics import median

from common import Program, as_lines, measure, read_rows, supports_of

HERE = Path(__file__).parent
FIGURES = {
    "first_ms": "first result, ms",
    "peak_mb": "peak resident memory, MB",
    "line_ms": "a lone short line, ms",
    "words": "words a second, one core",
}


class Installation:
    """What `make install` wrote, and `host_memory.c` linked against it."""

    def __init__(self, prefix: Path, support: Path) -> None:
        self.prefix, self.fsner = prefix.resolve(), Program(prefix / "bin/fsner")
        self.host, library = self.fsner.scratch / "host", self.prefix / "lib"
        flags = [f"-I{self.prefix}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lfsner", "-pthread"]
        subprocess.run(["cc", "-O2", str(HERE / "host_memory.c"), *flags, "-o", str(self.host)], check=True)
        examples = read_rows(support)
        self.tables = {
            "default": str(self.fsner.learn(examples)),
            "fast": str(self.fsner.learn(examples, "--speed", "fast", name="fast")),
            "builtin:pii": "builtin:pii",
        }

    def figures(self, table: str, texts: Path, short: Path) -> dict[str, float]:
        def host(file: Path) -> dict[str, float]:
            return dict(json.loads(subprocess.check_output([self.host, self.tables[table], file, "1", "1"])))

        def seconds(file: Path) -> float:
            return measure([self.fsner.path, "tag", self.tables[table], file, "--no-cache", "--threads=1"]).cpu_seconds

        words = len(texts.read_bytes().split()) / (seconds(texts) - seconds(short.with_name("one")))
        return {**host(texts), "line_ms": host(short)["line_ms"], "words": words}


def main(prefixes: list[Path], task: Path, spacy: Path | None, rounds: int, without_vnni: bool) -> None:
    ours, other = (Installation(prefix, supports_of(task)[0]) for prefix in prefixes)
    lines = list(dict.fromkeys(row["text"] for row in read_rows(task / "test.jsonl")))
    texts, short, one = (ours.fsner.scratch / name for name in ("texts", "short", "one"))
    texts.write_bytes(as_lines(lines))
    short.write_bytes(as_lines([line for line in lines if 5 <= len(line.split()) <= 12][:500]))
    one.write_bytes(as_lines(lines[:1]))
    if without_vnni:
        mask = ours.fsner.scratch / "without_vnni.so"
        subprocess.run(["cc", "-shared", "-fPIC", str(HERE / "without_vnni.c"), "-o", str(mask)], check=True)
        os.environ["LD_PRELOAD"] = str(mask)
    for installation in (ours, other):
        files = [installation.prefix / "lib/libfsner.so", *installation.prefix.glob("lib/fsner/*.so*")]
        print(installation.prefix, *(f"{file.name} {file.stat().st_size / 1e6:.1f} MB" for file in files), sep="; ")
    for table in ours.tables:
        runs = [[side.figures(table, texts, short) for side in (ours, other)] for _ in range(rounds)]
        for key, title in FIGURES.items():
            here, there = (median(run[side][key] for run in runs) for side in (0, 1))
            ratio = median(run[0][key] / run[1][key] for run in runs)
            print(f"{table:12} {title:26} {here:9.2f} against {there:9.2f}: {ratio:.2f}x", flush=True)
    if spacy:
        start, whole = (measure([spacy, HERE / "spacy_peer.py", file]) for file in (one, texts))
        rate = len(texts.read_bytes().split()) / (whole.cpu_seconds - start.cpu_seconds)
        print(f"spaCy: first result {1e3 * start.seconds:.0f} ms; {whole.peak_megabytes:.0f} MB; {rate:.0f} words a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefixes", type=Path, nargs=2)
    parser.add_argument("task", type=Path)
    parser.add_argument("--spacy", type=Path, help="the Python that peers.sh installs for it")
    parser.add_argument("--without-vnni", action="store_true", help="hide AVX-512 and VNNI from both")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    main(arguments.prefixes, arguments.task, arguments.spacy, arguments.rounds, arguments.without_vnni)
