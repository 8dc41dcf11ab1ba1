#!/usr/bin/env python3
"""Prints a made-up access log in the combined format, raw or in typed markup.

access_log.py 200 > examples/access.log
access_log.py 8 --seed 5 --marked > examples/access.txt
"""

import argparse
import random
from collections.abc import Iterator
from datetime import datetime, timedelta

PATHS = ["/", "/cart", "/login", "/static/app.css", "/img/logo.png", "/api/v1/items/{}", "/search?q=tea&page={}"]
REFERRERS = ["-", "-", "https://shop.example/", "https://search.example/?q=green+tea", "https://shop.example/cart"]
AGENTS = [
    "curl/8.5.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36",
    "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://bot.example/about)",
]


def lines(count: int, seed: int, marked: bool) -> Iterator[str]:
    rng, now = random.Random(seed), datetime.fromisoformat("2026-03-17T09:00:00+01:00")

    def mark(label: str, value: object) -> str:
        return f"[{value}]({label})" if marked and value != "-" else str(value)

    for _ in range(count):
        now += timedelta(seconds=rng.randrange(20))
        network = rng.choice(["192.0.2.", "198.51.100.", "203.0.113."] * 3 + ["2001:db8::"])
        status = rng.choice([200] * 6 + [304, 404, 500])
        yield " ".join(
            [
                mark("source.ip", f"{network}{rng.randrange(1, 255)}"),
                "-",
                mark("user", rng.choice(["-", "-", "mira", "j.larsen"])),
                f"[{mark('time', now.strftime('%d/%b/%Y:%H:%M:%S %z'))}]",
                '"' + mark("http.method", rng.choice(["GET", "GET", "GET", "POST"])),
                mark("url", rng.choice(PATHS).format(rng.randrange(1, 500))),
                'HTTP/1.1"',
                mark("http.status", status),
                mark("bytes", "-" if status == 304 else rng.randrange(90, 60_000)),
                f'"{mark("referrer", rng.choice(REFERRERS))}"',
                f'"{mark("agent", rng.choice(AGENTS))}"',
            ]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lines", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--marked", action="store_true")
    arguments = parser.parse_args()
    print(*lines(arguments.lines, arguments.seed, arguments.marked), sep="\n")
