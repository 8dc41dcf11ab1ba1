#!/usr/bin/env python3
"""Measures builtin:pii's speed beside another build's, the cost of a long list, and the memory for a large file.

redaction_speed.py target/release/fsner DATA [--baseline OTHER/fsner] [--megabytes 1000]
"""

import argparse
import json
import random
import string
from collections.abc import Callable
from pathlib import Path

from common import Program, Word, alternate, as_lines, measure, read_rows

REDACT: list[Word] = ["tag", "builtin:pii", "--format=redact", "--threads=1"]
TEXTS = {"prose": ["raw/web-en/test.jsonl"], "logs": ["private/logs.jsonl", "logs-real/postfix/test.jsonl"]}


def write_texts(fsner: Program, data: Path, kind: str) -> list[Path]:
    """A file of such texts, and one that has them three times. Their difference leaves out start-up."""
    texts = as_lines(row["text"] for name in TEXTS[kind] for row in read_rows(data / name))
    files = [fsner.scratch / f"{kind}-{times}" for times in (1, 3)]
    for file, times in zip(files, (1, 3), strict=True):
        file.write_bytes(times * texts)
    return files


def net(command: list[Word], files: list[Path]) -> Callable[[], float]:
    return lambda: measure([*command, files[1]]).cpu_seconds - measure([*command, files[0]]).cpu_seconds


def compare(fsner: Program, data: Path, baseline: Path | None, rounds: int) -> None:
    rng, names = random.Random(1), fsner.scratch / "list"
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(50_000)]
    names.write_bytes(as_lines(" ".join(rng.choices(words, k=2)) for _ in range(100_000)))
    plain: list[Word] = [fsner.path, *REDACT, "--no-cache"]
    listed: list[Word] = [*plain, f"--hide-list=name={names}"]
    commands = {"plain": plain, "listed": listed} | ({"baseline": [baseline, *plain[1:]]} if baseline else {})
    for kind in TEXTS:
        files = write_texts(fsner, data, kind)
        took = alternate({name: net(command, files) for name, command in commands.items()}, rounds)
        rate = 2 * files[0].stat().st_size / took["plain"] / 1e3
        versus = f", {took['baseline'] / took['plain']:.2f}x the baseline's speed" if baseline else ""
        print(f"{kind}: {rate:.0f} kB/s{versus}; with 100,000 entries, {took['listed'] / took['plain']:.2f}x the time")
    start = alternate({"plain": lambda: measure(plain).seconds, "listed": lambda: measure(listed).seconds}, rounds)
    print(f"100,000 entries load in {start['listed'] - start['plain']:.2f} s")


def stream(fsner: Program, megabytes: int) -> None:
    """Each row has values of its own, all of which their keys explain."""
    keys = ["order", "surname", "email", "status"]
    writers: dict[str, Callable[[list[str]], str]] = {"jsonl": lambda row: json.dumps(dict(zip(keys, row, strict=True))), "csv": ",".join}
    for extension, write in writers.items():
        file, costs = fsner.scratch / f"rows.{extension}", []
        for size in (megabytes * 10_000, megabytes * 1_000_000):
            with file.open("w") as out:
                out.write(f"{write(keys)}\n")
                written = 0
                while written < size:
                    written += out.write(write([str(written % 9973), f"Berg{written}", f"u{written}@example.org", "paid"]) + "\n")
            costs.append(measure([fsner.path, *REDACT, file]))
        small, large = costs
        print(f"{megabytes} MB of {extension}: {large.cpu_seconds:.0f} s, {large.peak_megabytes:.0f} MB; a hundredth takes {small.peak_megabytes:.0f} MB")
        file.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", type=Path, help="another build of fsner")
    parser.add_argument("--rounds", type=int, default=5, help="of timing; with 0, nothing is timed")
    parser.add_argument("--megabytes", type=int, default=0, help="the size of the files to stream")
    arguments = parser.parse_args()
    program = Program(arguments.fsner)
    if arguments.rounds:
        compare(program, arguments.data, arguments.baseline, arguments.rounds)
    if arguments.megabytes:
        stream(program, arguments.megabytes)
