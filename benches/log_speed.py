#!/usr/bin/env python3
"""Measures the speed and memory of log parsing, beside liblognorm with a rule for each kind of line.

log_speed.py target/release/fsner DATA/logs-typed/openssh
"""

import argparse
import json
import random
import re
import subprocess
import time
from functools import partial
from pathlib import Path

from common import Program, Row, Word, alternate, as_lines, measure, read_rows, supports_of
from log_accuracy import made_up_word

PARSERS = {"timestamp": "date-rfc3164", "ip": "ipv4", "pid": "number", "port": "number"}


def rule_for(row: Row) -> str:
    """What a user of liblognorm would write for this line."""
    text = row["text"]
    for span in reversed(row["spans"]):
        text = f"{text[: span['start']]}%{span['label']}:{PARSERS.get(span['label'], 'word')}%{text[span['end'] :]}"
    return f"rule=:{text}"


def with_fresh_numbers(row: Row, dice: random.Random) -> str:
    text = row["text"]
    for span in reversed(row["spans"]):
        limit = {"timestamp": 24, "ip": 256}.get(span["label"], 65536)
        value = re.sub(r"\d+", partial(fresh_number, dice, limit), text[span["start"] : span["end"]])
        text = text[: span["start"]] + value + text[span["end"] :]
    return str(text)


def fresh_number(dice: random.Random, limit: int, _: re.Match[str]) -> str:
    return str(dice.randrange(10, limit))


def cpu_seconds(command: list[Word], lines: Path) -> float:
    return measure(command, lines).cpu_seconds


def resident_megabytes(command: list[Word], rows: list[Row], lines: int) -> list[float]:
    """The peak so far, after each tenth of a stream in which no line is in the cache."""
    dice = random.Random(2)
    block = as_lines(f"{row['text']} {made_up_word(dice)}" for row in rows * (100_000 // len(rows)))
    peaks = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        for _ in range(10):
            for _ in range(max(1, lines // 1_000_000)):
                process.stdin.write(block.replace(b"\n", f"{made_up_word(dice)}\n".encode()))
            time.sleep(0.1)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
    return peaks


def main(fsner: Program, task: Path, rounds: int, memory_lines: int) -> None:
    rows, dice = read_rows(task / "test.jsonl"), random.Random(1)
    lines, rules = fsner.scratch / "lines", fsner.scratch / "rules"
    sample = as_lines(with_fresh_numbers(row, dice) for row in rows * 50)
    lines.write_bytes(sample * 6)
    rules.write_bytes(as_lines(["version=2", *sorted({rule_for(row) for row in rows})]))
    peer: list[Word] = ["lognormalizer", "-r", rules, "-e", "json"]
    parsed = [json.loads(line) for line in subprocess.check_output(peer, input=sample).splitlines()]
    if sum("unparsed-data" in line for line in parsed) > len(parsed) / 100:
        raise SystemExit("liblognorm's rules fail on these lines, so its speed would mean nothing")
    tag: list[Word] = [fsner.path, "tag", fsner.learn(read_rows(supports_of(task)[0])), "--threads", "1"]
    commands = {"lognormalizer": peer, "fsner": tag, "fsner --no-cache": [*tag, "--no-cache"]}
    took = alternate({name: partial(cpu_seconds, command, lines) for name, command in commands.items()}, rounds)
    for name, seconds in took.items():
        print(f"{name:18} {300 * len(rows) / seconds:9.0f} lines/s  {took['lognormalizer'] / seconds:.2f}x")
    if memory_lines:
        peaks = resident_megabytes(tag[:-2], rows, memory_lines)
        print(
            f"peak memory over {memory_lines} new lines, all cores, by tenths:",
            *(f"{peak:.1f}" for peak in peaks),
            "MB",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("task", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--memory-lines", type=int, default=10_000_000, help="whole millions; 0 leaves this out")
    arguments = parser.parse_args()
    main(Program(arguments.fsner), arguments.task, arguments.rounds, arguments.memory_lines)
