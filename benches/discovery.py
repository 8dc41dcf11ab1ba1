#!/usr/bin/env python3
"""Scores `fsner discover` on raw logs, and measures its speed and memory beside Drain3.

discovery.py target/release/fsner DATA/logs-raw [--speed]

Each file of the folder has JSON lines with a log line's `text`, its `message`, and that message's true `template`.
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from common import Program, Row, alternate, as_lines, measure, read_rows

SPEED_LINES = 20_000
# fsner reads this many times as much as Drain3, so that its start does not count.
REPEATS = 10


def groups_of(keys: Sequence[object]) -> list[list[int]]:
    """For each line, the lines that have its key. One with no key is alone."""
    lines = defaultdict(list)
    for number, key in enumerate(keys):
        lines[key].append(number)
    return [lines[key] if key is not None else [number] for number, key in enumerate(keys)]


def joined(template: str) -> str:
    """Values that only blanks or punctuation part count as one."""
    return re.sub(r"<\*>([\s:/.,_-]*<\*>)+", "<*>", " ".join(template.split()))


def found_template(row: Row, answer: Row) -> str:
    text, start = row["text"], max(0, row["text"].rfind(row["message"]))
    after = len(text) - start - len(row["message"])
    for span in reversed(answer["spans"]):
        if start <= span["start"] < len(row["text"]) - after:
            text = text[: span["start"]] + "<*>" + text[span["end"] :]
    return str(text[start : len(text) - after])


def score(fsner: Program, rows: list[Row]) -> tuple[float, float]:
    table = fsner.scratch / "found.fsner"
    fsner.run("discover", "-o", table, stdin=as_lines(row["text"] for row in rows))
    answers = fsner.tag(table, rows)
    true, found = groups_of([row["template"] for row in rows]), groups_of([one.get("pattern") for one in answers])
    templates = zip(rows, map(found_template, rows, answers), strict=True)
    parsed = mean(joined(row["template"]) == joined(template) for row, template in templates)
    return 100 * mean(a == b for a, b in zip(true, found, strict=True)), 100 * parsed


def drain_seconds(lines: list[str]) -> float:
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    miner, started = TemplateMiner(config=TemplateMinerConfig()), time.process_time()
    for line in lines:
        miner.add_log_message(line)
    return time.process_time() - started


def fsner_seconds(fsner: Program, log: Path) -> float:
    return measure([fsner.path, "discover", log, "--json"]).cpu_seconds / REPEATS


def speed(fsner: Program, rows: list[Row], rounds: int) -> float:
    lines, log = [row["text"] for row in rows] * (SPEED_LINES // len(rows)), fsner.scratch / "log"
    log.write_bytes(as_lines(lines) * REPEATS)
    took = alternate({"drain": partial(drain_seconds, lines), "fsner": partial(fsner_seconds, fsner, log)}, rounds)
    return took["drain"] / took["fsner"]


def memory(fsner: Program, rows: list[Row]) -> None:
    """On a gigabyte in which one line in eleven has a wording of its own."""
    dice, log = random.Random(1), fsner.scratch / "log"
    usual = as_lines(row["text"] for row in rows)
    with log.open("wb") as file:
        while file.tell() < 1 << 30:
            words = ["".join(dice.choices("abcdefghijklmnop", k=7)) for _ in range(len(rows) // 5)]
            strange = (f"{row['text']} {a} {b}" for row, a, b in zip(rows, words[::2], words[1::2]))
            file.write(usual + as_lines(strange))
    cost = measure([fsner.path, "discover", log, "-o", fsner.scratch / "large.fsner"])
    print(json.dumps({"gigabyte_seconds": cost.cpu_seconds, "peak_megabytes": round(cost.peak_megabytes)}))


def scaling(fsner: Program, rounds: int) -> None:
    """The time for ten times the kinds of message, with as many lines of each and with as many in all."""
    dice = random.Random(1)

    def seconds(kinds: int, lines: int) -> partial[float]:
        wordings = [" ".join("".join(dice.choices("ghijklmnop", k=7)) for _ in range(4)) for _ in range(kinds)]
        log = fsner.scratch / f"{kinds}-{lines}"
        texts = (f"Mar 17 09:00:01 gate app[{n % 999}]: {wordings[n % kinds]} from 10.0.0.{n % 251}" for n in range(lines))
        log.write_bytes(as_lines(texts))
        return partial(lambda: measure([fsner.path, "discover", log, "-o", fsner.scratch / "t.fsner"]).cpu_seconds)

    sizes = (400, 100_000), (4000, 1_000_000), (400, 1_000_000)
    print(json.dumps(alternate({f"{kinds} kinds in {n} lines": seconds(kinds, n) for kinds, n in sizes}, rounds)))


def main(fsner: Program, folder: Path, with_speed: bool, rounds: int) -> None:
    logs = {path.stem: read_rows(path) for path in sorted(folder.glob("*.jsonl"))}
    figures = {
        name: [*score(fsner, rows), *([speed(fsner, rows, rounds)] if with_speed else [])]
        for name, rows in logs.items()
    }
    print(f"{'':10} grouped  parsed" + ("  times Drain3's speed" if with_speed else ""))
    for name, row in {**figures, "mean": list(map(mean, zip(*figures.values(), strict=True)))}.items():
        print(f"{name:10}", *(f"{figure:7.1f}" for figure in row))
    if with_speed:
        scaling(fsner, rounds)
        memory(fsner, next(reversed(logs.values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--speed", action="store_true", help="also measures speed and memory; needs the package drain3")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    main(Program(arguments.fsner), arguments.folder, arguments.speed, arguments.rounds)
