"""What the benchmarks share: reading tasks, running the program, scoring spans, and timing side by side."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

Row = dict[str, Any]
Word = str | Path


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def as_lines(texts: Iterable[str]) -> bytes:
    return "".join(text + "\n" for text in texts).encode()


def tasks_in(folder: Path) -> list[Path]:
    """Folders with `support-N.jsonl` to learn from and `test.jsonl` to score."""
    tasks = sorted(test.parent for test in folder.glob("**/test.jsonl"))
    if not tasks:
        raise SystemExit(f"there is no test.jsonl under {folder}")
    return tasks


def supports_of(task: Path, most: int = 3) -> list[Path]:
    return sorted(task.glob("support-*.jsonl"))[:most]


class Program:
    """A built `fsner`, and a scratch folder for its tables."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._scratch = tempfile.TemporaryDirectory()
        self.scratch = Path(self._scratch.name)

    def run(self, *words: Word, stdin: bytes = b"") -> bytes:
        done = subprocess.run([self.path, *words], input=stdin, capture_output=True, check=False)
        if done.returncode:
            raise SystemExit(f"fsner {words[0]} failed: {done.stderr.decode()}")
        return done.stdout

    def learn(self, examples: Sequence[Row], *options: Word, name: str = "table") -> Path:
        table = self.scratch / f"{name}.fsner"
        self.run("learn", "-", "-o", table, *options, stdin=as_lines(map(json.dumps, examples)))
        return table

    def tag(self, table: Path, rows: Sequence[Row], *options: Word) -> list[Row]:
        output = self.run("tag", table, *options, stdin=as_lines(row["text"] for row in rows))
        return [json.loads(line) for line in output.splitlines()]


def places(row: Row, keep: Callable[[str], bool] = lambda _: True) -> set[tuple[int, int, str]]:
    return {(span["start"], span["end"], span["label"]) for span in row["spans"] if keep(span["label"])}


def f1(gold: Sequence[Row], found: Sequence[Row], keep: Callable[[str], bool] = lambda _: True) -> float:
    """Micro F1 over exact spans, in percent."""
    pairs = [(places(a, keep), places(b, keep)) for a, b in zip(gold, found, strict=True)]
    return 200 * sum(len(a & b) for a, b in pairs) / max(1, sum(len(a) + len(b) for a, b in pairs))


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(command: Sequence[Word], stdin: Path | None = None) -> Cost:
    """Runs a command under GNU time, whose own small size does not count towards the peak as Python's would."""
    with tempfile.NamedTemporaryFile("r") as report, open(stdin or os.devnull, "rb") as source:
        timed = ["/usr/bin/time", "-o", report.name, "-f", "%e %U %S %M", *command]
        subprocess.run(timed, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds, user, system, kilobytes = map(float, report.read().split())
    return Cost(seconds, user + system, kilobytes / 1024)


def alternate(trials: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each trial's median. They take turns, so that a noisy machine slows all alike."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: median(result[name] for result in results) for name in trials}
