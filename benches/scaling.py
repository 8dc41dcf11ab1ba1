#!/usr/bin/env python3
"""Measures time and memory at ten times the usual examples, labels and text.

scaling.py target/release/fsner DATA

Each line gives the CPU time and peak memory of the usual case, of the tenfold one, and their ratios.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from common import Program, Row, Word, as_lines, measure, read_rows, supports_of

FACTOR = 10
# For each profile, the task and the bytes of the usual text.
TASKS = {"logs": ("logs-typed/openssh", 10_000_000), "prose": ("prose/conll2003", 40_000)}


def with_more_labels(examples: Sequence[Row]) -> list[Row]:
    """The same examples, each label parted into ten by the text that it marks."""

    def relabel(row: Row, span: Row) -> Row:
        part = random.Random(row["text"][span["start"] : span["end"]]).randrange(FACTOR)
        return {**span, "label": f"{span['label']}{part}"}

    return [{**row, "spans": [relabel(row, span) for span in row["spans"]]} for row in examples]


def count_labels(examples: Sequence[Row]) -> int:
    return len({span["label"] for row in examples for span in row["spans"]})


class Cases:
    """The commands to compare for one profile, and their files."""

    def __init__(self, fsner: Program, profile: str, task: Path) -> None:
        self.fsner, self.profile = fsner, profile
        self.rows = read_rows(task / "test.jsonl")
        random.Random(1).shuffle(self.rows)
        self.usual = len(read_rows(supports_of(task)[0]))

    def file(self, name: str, content: bytes) -> Path:
        path = self.fsner.scratch / name
        path.write_bytes(content)
        return path

    def learn(self, name: str, examples: Sequence[Row]) -> list[Word]:
        path = self.file(f"{name}.jsonl", as_lines(map(json.dumps, examples)))
        table = path.with_suffix(".fsner")
        return [self.fsner.path, "learn", path, "-o", table, "--profile", self.profile, "--threads", "1"]

    def tag(self, table: str, size: int, *, as_one: bool = False) -> list[Word]:
        """The cache is off, as the texts repeat."""
        lines = [row["text"] for row in self.rows]
        count = max(1, size * len(lines) // len(as_lines(lines)))
        path = self.file(f"{size}.txt", as_lines(islice(cycle(lines), count)))
        whole: list[Word] = ["--documents", "--max-line-bytes", str(2 * size)] if as_one else []
        return [self.fsner.path, "tag", path.with_name(f"{table}.fsner"), path, "--threads", "1", "--no-cache", *whole]

    def pairs(self, size: int) -> Iterator[tuple[str, list[Word], list[Word]]]:
        """A table is learnt before it is tagged with."""
        few, many = self.rows[: self.usual], self.rows[: FACTOR * self.usual]
        parted = with_more_labels(many)
        labels = f"{count_labels(many)} -> {count_labels(parted)} labels"
        yield f"learn, {len(few)} -> {len(many)} examples", self.learn("few", few), self.learn("many", many)
        yield f"learn, {labels}", self.learn("many", many), self.learn("parted", parted)
        yield "tag, tenfold examples", self.tag("few", size), self.tag("many", size)
        yield f"tag, {labels}", self.tag("many", size), self.tag("parted", size)
        yield f"tag, {size:,} bytes of lines", self.tag("few", size), self.tag("few", FACTOR * size)
        one, longer = (self.tag("few", length, as_one=True) for length in (size, FACTOR * size))
        yield f"tag, {size:,} bytes as one text", one, longer


def compare(usual: list[Word], tenfold: list[Word], rounds: int) -> str:
    """Medians. The two take turns, so that a noisy machine slows both alike."""
    costs = list(zip(*((measure(usual), measure(tenfold)) for _ in range(rounds)), strict=True))
    seconds = [median(cost.cpu_seconds for cost in side) for side in costs]
    peaks = [median(cost.peak_megabytes for cost in side) for side in costs]
    time_ratio = f"{seconds[1] / seconds[0]:5.1f}x" if seconds[0] else "     -"
    memory = f"{peaks[0]:5.0f} ->{peaks[1]:5.0f} MB {peaks[1] / peaks[0]:5.1f}x"
    return f"{seconds[0]:6.2f} ->{seconds[1]:6.2f} s {time_ratio}  {memory}"


def main(fsner: Program, data: Path, rounds: int, text_share: float) -> None:
    for profile, (task, size) in TASKS.items():
        for name, usual, tenfold in Cases(fsner, profile, data / task).pairs(int(size * text_share)):
            print(f"{profile:6}{name:36}{compare(usual, tenfold, rounds)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("data", type=Path, help=f"holds {' and '.join(task for task, _ in TASKS.values())}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--text-share", type=float, default=1.0, help="scales the texts, for a quick run")
    arguments = parser.parse_args()
    main(Program(arguments.fsner), arguments.data, arguments.rounds, arguments.text_share)
