#!/usr/bin/env python3
"""Simulates a user of `fsner label`, who corrects each offered line from the gold labels.

labelling.py target/release/fsner DATA

Accepting a line is one action, and so is adding, removing or changing one span, or making a label. Keeping an outlined
value under its own name does both at once.
"""

import argparse
import json
import random
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from common import Program, Row, as_lines, f1, places, read_rows, tasks_in
from services_kit import Process, eventually

MAX_LOG_LINES = 150
SENTENCES = 50


def in_units(row: Row) -> Row:
    """The page counts UTF-16 units."""

    def units(at: int) -> int:
        return len(row["text"][:at].encode("utf-16-le")) // 2

    spans = [{"start": units(start), "end": units(end), "label": label} for start, end, label in sorted(places(row))]
    return {"text": row["text"], "spans": spans}


class User:
    def __init__(self, port: int, gold: Sequence[Row]) -> None:
        self.url, self.gold = f"http://127.0.0.1:{port}/page.json", {row["text"]: in_units(row) for row in gold}
        self.labels: set[str] = set()
        self.lines = self.actions = 0

    def ask(self, do: str, **request: object) -> Row:
        body, headers = json.dumps({"do": do, **request}).encode(), {"Content-Type": "application/json"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(self.url, body, headers)) as reply:
            return dict(json.load(reply))

    def settled(self) -> Row:
        return eventually("a refit", lambda: None if (state := self.ask("state"))["learning"] else state)

    def make(self, labels: set[str]) -> None:
        for label in sorted(labels - self.labels):
            self.ask("setLabel", name=label, description="")
            self.actions += 1
        self.labels |= labels

    def correct_one(self) -> bool:
        """Returns whether a line was offered."""
        for offer in self.settled()["offers"][:1]:
            right = self.gold[offer["text"]]
            guessed = places({"spans": offer["spans"] + offer.get("news", [])})
            missing, wrong = places(right) - guessed, guessed - places(right)
            # Marking a span removes those that it touches.
            untouched = [span for span in wrong if all(end <= span[0] or span[1] <= start for start, end, _ in missing)]
            kept = missing & places({"spans": offer.get("values", [])})
            self.actions -= len({label for _, _, label in kept} - self.labels)
            self.make({label for _, _, label in missing})
            self.ask("accept", **right)
            self.lines, self.actions = self.lines + 1, self.actions + 1 + len(missing) + len(untouched)
            return True
        return False


@contextmanager
def session(fsner: Program, gold: Sequence[Row], name: str) -> Iterator[tuple[User, Path]]:
    raw, table = fsner.scratch / name, fsner.scratch / f"{name}.fsner"
    raw.write_bytes(as_lines(row["text"] for row in gold))
    with Process(fsner.scratch, fsner.path, "label", raw, "-o", table, "--listen", "0") as server:
        yield User(int(server.says(r"Listening on http://127.0.0.1:(\d+)")[1]), gold), table


def report_log(fsner: Program, task: Path, goal: float) -> None:
    gold, right = read_rows(task / "test.jsonl"), 0.0
    with session(fsner, gold, task.name) as (user, table):
        while right < goal and user.lines < MAX_LOG_LINES and user.correct_one():
            if not user.labels:
                continue
            user.ask("finish")
            right = 100 * mean(places(a) == places(b) for a, b in zip(gold, fsner.tag(table, gold)))
        print(f"{task.name}: {right:.1f}% of lines right after {user.lines} lines and {user.actions} actions", flush=True)


def report_prose(fsner: Program, task: Path, rounds: int) -> None:
    """Each round has its own half of the training text. The labels are named first."""
    train, test = read_rows(task / "train.jsonl"), read_rows(task / "test.jsonl")
    offered, drawn, actions = [], [], []
    for seed in range(rounds):
        pool = random.Random(seed).sample(train, len(train) // 2)
        with session(fsner, pool, f"{task.name}-{seed}") as (user, table):
            user.make({span["label"] for row in pool for span in row["spans"]})
            while user.lines < SENTENCES and user.correct_one():
                pass
            user.ask("finish")
        offered.append(f1(test, fsner.tag(table, test)))
        actions.append(user.actions)
        draws = (pool[at * SENTENCES :][:SENTENCES] for at in range(3))
        drawn += [f1(test, fsner.tag(fsner.learn(draw, "--profile", "prose"), test)) for draw in draws]
    print(f"{task.name}: F1 {mean(offered):.1f} after {SENTENCES} offered sentences and {mean(actions):.0f} actions;", end=" ")
    print(f"{mean(drawn):.1f} after as many random ones")


def report_large(fsner: Program, task: Path, megabytes: int) -> None:
    block, raw = as_lines(row["text"] for row in read_rows(task / "test.jsonl")), fsner.scratch / "large"
    with raw.open("wb") as file:
        file.writelines([block] * (megabytes * 10**6 // len(block)))
    start = time.perf_counter()
    with Process(fsner.scratch, fsner.path, "label", raw, "-o", raw.with_suffix(".fsner"), "--listen", "0") as server:
        lines = User(int(server.says(r"Listening on http://127.0.0.1:(\d+)")[1]), []).settled()["input"]["lines"]
        print(f"{megabytes} MB: the first line is offered after {time.perf_counter() - start:.1f} s,", end=" ")
        print(f"from a sample of {lines} lines, in {server.resident_megabytes():.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("data", type=Path, help="holds logs-real, logs-appliances and raw/recipes")
    parser.add_argument("--logs-only", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=1000, help="of the large log")
    arguments = parser.parse_args()
    program = Program(arguments.fsner)
    for name in ("apache", "haproxy"):
        report_log(program, arguments.data / "logs-real" / name, 99)
    for log in [*tasks_in(arguments.data / "logs-appliances"), arguments.data / "logs-real/postfix"]:
        report_log(program, log, 95)
    if not arguments.logs_only:
        report_large(program, arguments.data / "logs-real/apache", arguments.megabytes)
        report_prose(program, arguments.data / "raw/recipes", arguments.rounds)
