#!/usr/bin/env python3
"""Checks that a table gives the same spans on another processor. Fails if F1 moves by more than 0.5, in either direction of travel.

parity.py target/release/fsner DATA/prose/conll2003 --options='--device cuda' --options='--device tensorrt'
parity.py target/release/fsner DATA/prose/conll2003 --program='qemu-aarch64 -L /usr/aarch64-linux-gnu ARM/bin/fsner'
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

from common import Program, Row, Word, as_lines, f1, places, read_rows, supports_of


def main(here: Program, task: Path, lines: int, ways: list[tuple[list[str], list[str]]], both_ways: bool) -> bool:
    everything = read_rows(task / "test.jsonl")
    test, support = everything[:: max(1, len(everything) // lines)], supports_of(task)[0]
    table, returned, texts = here.learn(read_rows(support)), here.scratch / "returned.fsner", here.scratch / "texts"
    texts.write_bytes(as_lines(row["text"] for row in test))
    expected, holds = here.tag(table, test), True
    print(f"{len(test)} lines; F1 here {f1(test, expected):.2f}")

    def compare(what: str, found: list[Row]) -> bool:
        same = sum(places(a) == places(b) for a, b in zip(expected, found))
        print(f"  {what}: F1 {f1(test, found):.2f}; the same spans on {same} lines", flush=True)
        return abs(f1(test, found) - f1(test, expected)) <= 0.5

    for program, options in ways:
        print(shlex.join(program + options))
        tag: list[Word] = [*program, "tag", table, texts, *options]
        holds &= compare("learnt here, tagged there", list(map(json.loads, subprocess.check_output(tag).splitlines())))
        if both_ways:
            learn: list[Word] = [*program, "learn", support, "-o", returned, *options]
            subprocess.run(learn, check=True, stderr=subprocess.DEVNULL)
            holds &= compare("learnt there, tagged here", here.tag(returned, test))
        if options:
            texts.write_bytes(as_lines(row["text"] for row in everything * 30))
            runs = (here.run("bench", table, texts, "--json", "--no-cache", *words) for words in ([], options))
            cpu, there = map(json.loads, runs)
            rate = there["words_per_second"]
            print(
                f"  {rate:.0f} words/s, {rate / cpu['words_per_second']:.2f}x the CPU; latency in ms {there['latency_ms']}"
            )
            texts.write_bytes(as_lines(row["text"] for row in test))
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("task", type=Path)
    parser.add_argument("--options", type=shlex.split, action="append", default=[], help="another device; timed too")
    parser.add_argument("--program", type=shlex.split, action="append", default=[], help="another processor's fsner")
    parser.add_argument("--lines", type=int, default=10_000, help="about this many test lines, evenly spread")
    parser.add_argument("--one-way", action="store_true", help="do not also learn there")
    given = parser.parse_args()
    others = [([str(given.fsner)], words) for words in given.options] + [(words, []) for words in given.program]
    if not others:
        parser.error("give --options or --program")
    sys.exit(not main(Program(given.fsner), given.task, given.lines, others, not given.one_way))
