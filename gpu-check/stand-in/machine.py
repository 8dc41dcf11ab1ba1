"""The program on a machine whose GPU is a stand-in, and the trace of what it asks of that GPU."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Only a hang takes so long.
TIMEOUT_SECONDS = 300

# A line of the trace, in words: the function's name or what it does, and then its arguments.
Call = list[str]


class Failure(Exception):
    """A step has not done what it should."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def select(calls: list[Call], *start: str) -> list[Call]:
    return [call for call in calls if tuple(call[: len(start)]) == start]


@dataclass
class Ran:
    out: str
    err: str
    calls: list[Call]


class Machine:
    """`cache` takes the place of the user's, and holds the runtime. Tables and libraries lie in `scratch`."""

    def __init__(self, fsner: Path, cache: Path, scratch: Path, driver: int) -> None:
        self.fsner, self.scratch = fsner, scratch
        self.libraries, self.trace = scratch / "libraries", scratch / "trace"
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in ("FSNER_RUNTIME", "RUST_LOG")},
            "XDG_CACHE_HOME": str(cache),
            "LD_LIBRARY_PATH": str(self.libraries),
            "STAND_IN_TRACE": str(self.trace),
            "STAND_IN_DRIVER": str(driver),
            "STAND_IN_CAPABILITY": "90",
            "STAND_IN_CAPTURES": "1",
        }

    def calls(self) -> list[Call]:
        """Those of the latest process, so far."""
        return [line.split() for line in self.trace.read_text().splitlines()]

    def start(self, words: str, out: int, err: int, **settings: int) -> subprocess.Popen[str]:
        """`settings` change the stand-in: `driver`, `capability` and `captures`."""
        self.trace.write_text("")
        changes = {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
        return subprocess.Popen(
            [self.fsner, *words.split()],
            cwd=self.scratch,
            env=self.environment | changes,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
            text=True,
        )

    def run(self, words: str, status: int = 0, **settings: int) -> Ran:
        with self.start(words, subprocess.PIPE, subprocess.PIPE, **settings) as process:
            try:
                out, err = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        expect(process.returncode == status, f"`fsner {words}` ended with {process.returncode}: {err.strip()}")
        return Ran(out, err, self.calls())
