#!/usr/bin/env python3
"""Measures what redaction leaves of marked values, and how many other words it hides.

leaks.py target/release/fsner DATA/private/logs.jsonl [--labels user] [--table builtin:pii] [--show]
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

from common import Program, Row, read_rows

# A Chinese or Japanese character counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def hidden_characters(fsner: Program, table: str, path: Path) -> dict[int, set[int]]:
    """By the number of the row, from 1."""
    report, hidden = fsner.scratch / "report.jsonl", defaultdict[int, set[int]](set)
    fsner.run("tag", table, path, "--field=text", "--format=redact", "--report", report)
    for replacement in read_rows(report):
        hidden[replacement["line"]].update(range(replacement["start"], replacement["end"]))
    return hidden


def judge(rows: list[Row], hidden: dict[int, set[int]], labels: list[str], show: bool) -> str:
    """A value leaks if any letter or digit of it is left. One that is marked `may` counts neither way."""
    marks, leaked, others = Counter[str](), Counter[str](), Counter[bool]()
    for number, row in enumerate(rows, 1):
        text, gone, marked = row["text"], hidden[number], set[int]()
        for span in row["spans"]:
            start, end, label = span["start"], span["end"], span["label"]
            marked.update(range(start, end))
            if label != "may" and (not labels or label in labels):
                leaks = any(text[at].isalnum() and at not in gone for at in range(start, end))
                marks.update([label, "all"])
                leaked.update([label, "all"] if leaks else [])
                if leaks and show:
                    print(f"  {number}: {text[max(0, start - 40) : start]}[{text[start:end]}]({label}){text[end : end + 40]}")
        words = (range(*word.span()) for word in WORD.finditer(text))
        others.update(not gone.isdisjoint(word) for word in words if marked.isdisjoint(word))
    shares = ", ".join(f"{label} {100 * leaked[label] / count:.1f}% of {count}" for label, count in sorted(marks.items()))
    return f"leaked: {shares}; other words hidden: {100 * others[True] / others.total():.1f}%"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="of JSON lines with text and spans")
    parser.add_argument("--table", default="builtin:pii")
    parser.add_argument("--labels", nargs="+", default=[], help="the marks that must go; all, if none is given")
    parser.add_argument("--show", action="store_true", help="each value that leaks")
    arguments = parser.parse_args()
    program = Program(arguments.fsner)
    for file in arguments.files:
        found = hidden_characters(program, arguments.table, file)
        print(f"{file.parent.name}/{file.stem}", judge(read_rows(file), found, arguments.labels, arguments.show), flush=True)
