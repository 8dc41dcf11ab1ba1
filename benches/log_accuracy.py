#!/usr/bin/env python3
"""Scores log tables on changed values, on labels added later, and on lines of other systems.

log_accuracy.py target/release/fsner DATA/logs-typed
"""

import argparse
import random
import re
import string
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from common import Program, Row, f1, read_rows, supports_of, tasks_in

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
SYSLOG_HOST = re.compile(r"^\w{3} +\d+ [\d:]{8} (\S+) ")


def made_up_word(dice: random.Random) -> str:
    return "".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 9)))


def made_up_user(dice: random.Random) -> str:
    word = made_up_word(dice)
    return dice.choice([word, word, word, word.title(), f"{word}{dice.randint(1, 99)}", f"{word}_{made_up_word(dice)}"])


def made_up_host(dice: random.Random) -> str:
    return dice.choice(["{}", "{}-7", "{}02"]).format(made_up_word(dice))


def with_fresh_values(text: str, dice: random.Random) -> str:
    """Other months, weekdays and numbers. A number inside a word, as in `ssh2`, is part of the message and stays."""
    for names in (MONTHS, WEEKDAYS):
        text = re.sub(rf"\b({'|'.join(names)})\b", dice.choice(names), text)
    return re.sub(r"(?<![A-Za-z\d])\d+", lambda old: str(dice.randrange(10 ** len(old[0]))), text)


def changed(row: Row, dice: random.Random) -> Row:
    """The row with other dates, numbers, hosts and user names."""
    host = SYSLOG_HOST.match(row["text"])
    text, spans, at = "", [], 0

    def between(part: str) -> str:
        return with_fresh_values(part.replace(f" {host[1]} ", f" {made_up_host(dice)} ") if host else part, dice)

    for span in row["spans"]:
        text += between(row["text"][at : span["start"]])
        if span["label"] == "user":
            value = made_up_user(dice)
        elif span["label"] == "hostname":
            value = f"{made_up_host(dice)}.{made_up_word(dice)}.{dice.choice(['com', 'net', 'co.uk'])}"
        else:
            value = with_fresh_values(row["text"][span["start"] : span["end"]], dice)
        spans.append({"start": len(text), "end": len(text) + len(value), "label": span["label"]})
        text, at = text + value, span["end"]
    return {"text": text + between(row["text"][at:]), "spans": spans}


def only(rows: list[Row], keep: Callable[[str], bool]) -> list[Row]:
    return [{"text": row["text"], "spans": [span for span in row["spans"] if keep(span["label"])]} for row in rows]


def report_changes(fsner: Program, tasks: list[Path]) -> None:
    print("system      F1  changed   unfamiliar: own  changed  others")
    tests = {task: read_rows(task / "test.jsonl") for task in tasks}
    for task, test in tests.items():
        dice = random.Random(1)
        fresh = [changed(row, dice) for row in test]
        others = [row for other in tasks if other != task for row in tests[other]]
        figures = []
        for support in supports_of(task):
            table = fsner.learn(read_rows(support))
            found = [fsner.tag(table, rows) for rows in (test, fresh, others)]
            if found[1] != fsner.tag(table, fresh, "--no-cache"):
                raise SystemExit(f"{support}: the cache changed a span")
            shares = [100 * mean("unfamiliar" in row for row in rows) for rows in found]
            figures.append([f1(test, found[0]), f1(fresh, found[1]), *shares])
        print("{:8} {:5.1f} {:8.1f} {:16.1f}% {:7.1f}% {:6.1f}%".format(task.name, *map(mean, zip(*figures))))


def report_added_labels(fsner: Program, tasks: list[Path]) -> None:
    """Each label is left unmarked in one support, then taught by five lines of another."""
    print("\nF1 lost by adding a label later   new label: mean  worst   old labels: mean  worst")
    losses: dict[str, list[tuple[float, float, str]]] = {"lines with all labels": [], "lines with the new one only": []}
    for task in tasks:
        test, (first, second, *_) = read_rows(task / "test.jsonl"), map(read_rows, supports_of(task))
        for label in sorted({span["label"] for row in first for span in row["spans"]}):
            is_new, is_old = label.__eq__, label.__ne__
            five = [row for row in second if any(is_new(span["label"]) for span in row["spans"])][:5]
            at_once = fsner.tag(fsner.learn(first + five), test)
            old = fsner.learn(only(first, is_old), name="old")
            for found, lines in zip(losses.values(), (five, only(five, is_new))):
                later = fsner.tag(fsner.learn(lines, "--add", old), test)
                new_loss, old_loss = (f1(test, at_once, keep) - f1(test, later, keep) for keep in (is_new, is_old))
                found.append((new_loss, old_loss, f"{task.name}/{label}"))
    for way, found in losses.items():
        new, old_ones, _ = zip(*found)
        print(f"{way:41} {mean(new):7.1f} {max(new):6.1f} {mean(old_ones):18.1f} {max(old_ones):6.1f}")
        print(
            "  over 2 points:", ", ".join(f"{name} {max(a, b):.1f}" for a, b, name in found if max(a, b) > 2) or "none"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("tasks", type=Path, nargs="+", help="folders of typed log tasks")
    arguments = parser.parse_args()
    all_tasks = [task for folder in arguments.tasks for task in tasks_in(folder)]
    report_changes(Program(arguments.fsner), all_tasks)
    report_added_labels(Program(arguments.fsner), all_tasks)
