#!/usr/bin/env python3
"""Learns from each support of each task, tags its test set, and scores exact spans.

accuracy.py target/release/fsner DATA/prose [--learn='--speed fast'] [--both='--precision fp32']
"""

import argparse
import shlex
from pathlib import Path
from statistics import mean

from common import Program, f1, places, read_rows, supports_of, tasks_in


def main(fsner: Program, folders: list[Path], supports: int, learn: list[str], both: list[str]) -> None:
    figures, scored, exact_right = [], [], []
    print(f"{'':16} {'F1':>5}  right  exact")
    for task in (task for folder in folders for task in tasks_in(folder)):
        test, runs = read_rows(task / "test.jsonl"), []
        for support in supports_of(task, supports):
            found = fsner.tag(fsner.learn(read_rows(support), *learn, *both), test, *both)
            verdicts = [(places(a) == places(b), b.get("exact", False)) for a, b in zip(test, found)]
            runs.append((f1(test, found), *(100 * mean(column) for column in zip(*verdicts))))
            exact_right += [is_right for is_right, is_exact in verdicts if is_exact]
            for gold, row in zip(map(places, test), found):
                scored += [
                    (span["score"], (span["start"], span["end"], span["label"]) in gold) for span in row["spans"]
                ]
        figures.append([*map(mean, zip(*runs))])
        print(f"{task.name:16} {figures[-1][0]:5.1f}  {figures[-1][1]:5.1f}  {figures[-1][2]:5.1f}", flush=True)
    print("{:16} {:5.2f}  {:5.2f}  {:5.2f}".format("mean", *map(mean, zip(*figures))))
    if exact_right:
        print(f"exact texts: {exact_right.count(False)} of {len(exact_right)} are wrong")
    for least in (0.5, 0.7, 0.9):
        kept = [right for score, right in scored if score >= least] or [False]
        share = sum(kept) / max(1, sum(right for _, right in scored))
        print(f"spans scored {least} or more: {100 * mean(kept):.1f}% right; {100 * share:.1f}% of all right spans")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("tasks", type=Path, nargs="+", help="task folders, or folders of them")
    parser.add_argument("--supports", type=int, default=3, help="for each task, at most")
    parser.add_argument("--learn", type=shlex.split, default=[], help="options for `fsner learn`")
    parser.add_argument("--both", type=shlex.split, default=[], help="options for `fsner learn` and `fsner tag`")
    arguments = parser.parse_args()
    main(Program(arguments.fsner), arguments.tasks, arguments.supports, arguments.learn, arguments.both)
