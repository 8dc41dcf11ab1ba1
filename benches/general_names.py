#!/usr/bin/env python3
"""Scores tables from names alone where general labels stand beside specific ones, on five domains cut from Few-NERD.

general_names.py target/release/fsner DATA/train/fewnerd-66.jsonl [--learn='--speed best']
"""

import argparse
import shlex
from pathlib import Path
from statistics import mean

from common import Program, read_rows
from names import labels_of, relabelled, score

# Each domain's specific labels. Few-NERD's other people, organisations and places get the general ones.
DOMAINS = {
    "politics": {
        "person-politician": "politician",
        "organization-politicalparty": "political_party",
        "event-election": "election",
    },
    "sport": {"person-athlete": "athlete", "organization-sportsteam": "team", "organization-sportsleague": "league"},
    "film": {"person-actor": "actor", "person-director": "director", "art-film": "film", "other-award": "award"},
    "science": {
        "person-scholar": "scientist",
        "organization-education": "university",
        "other-chemicalthing": "chemical_compound",
        "other-astronomything": "astronomical_object",
    },
    "arts": {
        "person-artist/author": "artist",
        "organization-showorganization": "band",
        "organization-media/newspaper": "magazine",
        "art-writtenart": "book",
    },
}
GENERAL = {"person": "person", "organization": "organisation", "location": "location"}


def main(fsner: Program, corpus: Path, lines: int, learn: list[str]) -> None:
    rows, scores = read_rows(corpus), []
    general = {label: GENERAL[kind] for label in labels_of(rows) if (kind := label.split("-")[0]) in GENERAL}
    for domain, specific in DOMAINS.items():
        names = general | specific
        own = [row for row in rows if (found := set(labels_of([row]))) <= names.keys() and found & specific.keys()]
        test = relabelled(own[:: -(-len(own) // lines)], names)
        scores.append(score(fsner, [], test, {name: name for name in names.values()}, learn))
        print(f"{domain:10} {scores[-1]:5.1f}", flush=True)
    print(f"{'mean':10} {mean(scores):5.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--lines", type=int, default=400, help="at most this many for each domain")
    parser.add_argument("--learn", type=shlex.split, default=[], help="options for `fsner learn`")
    arguments = parser.parse_args()
    main(Program(arguments.fsner), arguments.corpus, arguments.lines, arguments.learn)
