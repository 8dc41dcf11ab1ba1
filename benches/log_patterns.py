#!/usr/bin/env python3
"""Times patterns: an access log beside liblognorm, many patterns beside few, awkward lines, and learning.

log_patterns.py target/release/fsner DATA/logs-real/apache [--baseline OTHER_FSNER]
"""

import argparse
import json
import random
import resource
import subprocess
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from common import Program, Row, Word, alternate, as_lines, read_rows, supports_of
from log_accuracy import made_up_word

RULE = (
    'rule=:%client:word% %ident:word% %user:word% [%time:char-to:]%] "%method:word% %url:word% HTTP/%version:char-to:"%"'
    ' %status:number% %bytes:word% "%referrer:char-to:"%" "%agent:char-to:"%"'
)
LINES = 400_000


def cpu_seconds(command: Sequence[Word], stdin: Path) -> float:
    """Finer than GNU time, which counts hundredths."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with stdin.open("rb") as source:
        subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row_of(*pieces: str | tuple[str, str]) -> Row:
    """An example from literal text, and pairs of a label and its value."""
    text, spans = "", []
    for piece in pieces:
        if isinstance(piece, tuple):
            spans.append({"start": len(text), "end": len(text) + len(piece[1]), "label": piece[0]})
        text += piece if isinstance(piece, str) else piece[1]
    return {"text": text, "spans": spans}


def message(kind: int, label: str, rng: random.Random) -> Row:
    """A syslog line whose wording depends on `kind` alone."""
    first, second, third = (made_up_word(random.Random(3 * kind + at)) for at in range(3))
    time = f"Mar {rng.randint(10, 28)} {rng.randint(10, 23)}:{rng.randint(10, 59)}:{rng.randint(10, 59)}"
    value = f"10.0.{rng.randrange(256)}.{rng.randrange(256)}" if kind % 2 else made_up_word(rng)
    return row_of(time, f" gate app[{rng.randrange(9999)}]: {first} {second} ", (label, value), f" {third}")


class Bench:
    def __init__(self, fsner: Program, rounds: int) -> None:
        self.fsner, self.rounds, self.files = fsner, rounds, 0

    def file(self, content: bytes) -> Path:
        self.files += 1
        path = self.fsner.scratch / str(self.files)
        path.write_bytes(content)
        return path

    def tagging(self, examples: Sequence[Row], lines: Path) -> tuple[list[Word], Path]:
        self.files += 1
        table = self.fsner.learn(examples, "--profile", "logs", name=f"table{self.files}")
        return [self.fsner.path, "tag", table, "--threads", "1", "--no-cache", "--format", "fields"], lines

    def learning(self, program: Path, examples: Sequence[Row]) -> tuple[list[Word], Path]:
        command: list[Word] = [program, "learn", "-", "-o", self.fsner.scratch / "learnt.fsner", "--profile", "logs"]
        return command, self.file(as_lines(map(json.dumps, examples)))

    def compare(self, title: str, trials: Mapping[str, tuple[list[Word], Path]]) -> None:
        """Each trial's time, and its ratio to the first one's."""
        took = alternate({name: partial(cpu_seconds, *trial) for name, trial in trials.items()}, self.rounds)
        first = next(iter(took.values()))
        print(title)
        for name, seconds in took.items():
            print(f"  {name:24}{seconds:8.3f} s  time {seconds / first:6.3f}x  speed {first / seconds:6.2f}x", flush=True)


def main(bench: Bench, task: Path, baseline: Path | None) -> None:
    support, rng = read_rows(supports_of(task)[0]), random.Random(1)
    sample = [row["text"] for row in read_rows(task / "test.jsonl")]
    access = bench.file(as_lines(sample) * (LINES // len(sample)))
    peer: list[Word] = ["lognormalizer", "-r", bench.file(as_lines(["version=2", RULE])), "-e", "json"]
    if subprocess.check_output(peer, input=as_lines(sample)).count(b"unparsed-data") > len(sample) / 100:
        raise SystemExit("liblognorm's rule fails on these lines, so its speed would mean nothing")
    bench.compare(f"{LINES} access lines", {"lognormalizer": (peer, access), "fsner": bench.tagging(support, access)})

    def of_kinds(kinds: int) -> tuple[list[Word], Path]:
        examples = [message(kind, f"value{kind % 4}", rng) for kind in range(kinds) for _ in range(2)]
        lines = [message(rng.randrange(kinds), "", rng)["text"] for _ in range(LINES // 20)]
        return bench.tagging(examples, bench.file(as_lines(lines) * 40))

    bench.compare("lines of every pattern in the table", {f"{kinds} patterns": of_kinds(kinds) for kinds in (5, 50, 500)})

    texts = [row_of(("a", f"x {n} y"), " to ", ("b", "p " * n + "q"), " to ", ("c", "r " * n + "s"), " end") for n in (1, 2, 3)]
    for name, examples, unit in ("a line with many readings", texts, "x to "), ("unclosed quotes", support, '"[a '):
        sizes = {f"{size} kB": bench.file(as_lines([unit * (1000 * size // len(unit))])) for size in (400, 4000)}
        bench.compare(name, {size: bench.tagging(examples, line) for size, line in sizes.items()})

    programs = ({"baseline": baseline} if baseline else {}) | {"fsner": bench.fsner.path}
    bench.compare("learning the support", {name: bench.learning(path, support) for name, path in programs.items()})
    by_kinds = {count: [message(kind, f"value{kind % 4}", rng) for kind in range(count) for _ in range(2)] for count in (50, 500)}
    trials = {f"{count} kinds": bench.learning(bench.fsner.path, examples) for count, examples in by_kinds.items()}
    bench.compare("learning two examples of each kind of message", trials)
    by_labels = {count: [message(kind, f"label{kind}", rng) for kind in range(count) for _ in range(2)] for count in (10, 100)}
    for name, path in programs.items():
        trials = {f"{count} labels": bench.learning(path, examples) for count, examples in by_labels.items()}
        bench.compare(f"learning two examples a label, by {name}", trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("task", type=Path, help="an access log in the combined format")
    parser.add_argument("--baseline", type=Path, help="another build of fsner to time learning against")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    main(Bench(Program(arguments.fsner), arguments.rounds), arguments.task, arguments.baseline)
