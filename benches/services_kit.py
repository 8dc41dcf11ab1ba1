"""What the trials in services.py share: processes, sample lines, and just enough of a NATS client."""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

CHECKOUT = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 180

T = TypeVar("T")


def eventually(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)
    return found


def installed(program: str) -> str:
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if path is None:
        raise SystemExit(f"{program} is not installed")
    return path


def log_lines(count: int) -> list[str]:
    """The sample log over and over, with fresh numbers. No two lines are the same."""
    samples, chance = (CHECKOUT / "examples/auth.log").read_text().splitlines(), random.Random(1)
    lines = (re.sub(r"port \d+", f"port {chance.randrange(1024, 65536)}", chance.choice(samples)) for _ in range(count))
    return [re.sub(r"\[\d+\]", f"[{number}]", line, count=1) for number, line in enumerate(lines, 1000)]


class Process:
    """A child whose standard error is kept in a file, and which is killed at the end of its `with`."""

    def __init__(self, folder: Path, *words: str | Path, pipes: bool = False) -> None:
        self.log = folder / f"{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            ends = subprocess.PIPE if pipes else subprocess.DEVNULL
            self.child = subprocess.Popen(words, stdin=ends, stdout=ends, stderr=log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def terminate(self) -> str:
        self.child.terminate()
        if self.child.wait(PATIENCE_SECONDS) != 0:
            raise RuntimeError(self.log.read_text())
        return self.log.read_text()

    def says(self, pattern: str) -> re.Match[str]:
        def look() -> re.Match[str] | None:
            if self.child.poll() is not None:
                raise RuntimeError(self.log.read_text())
            return re.search(pattern, self.log.read_text())

        return eventually(pattern, look)

    def cpu_seconds(self) -> float:
        # Linux's clock for another process, as clock_getcpuclockid(3) gives it. /proc counts only hundredths.
        return time.clock_gettime(~self.child.pid << 3 | 2)

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.child.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


class Nats:
    """One connection, with every reply coming to the inbox `me`."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self.reader = self.socket.makefile("rb")
        self.socket.sendall(b'CONNECT {"verbose":false,"headers":true,"no_responders":true}\r\nSUB me 1\r\n')

    def publish(self, subject: str, payloads: Sequence[bytes]) -> None:
        self.socket.sendall(b"".join(b"PUB %s me %d\r\n%s\r\n" % (subject.encode(), len(p), p) for p in payloads))

    def receive(self) -> bytes:
        while line := self.reader.readline():
            words = line.split()
            if words[0] == b"PING":
                self.socket.sendall(b"PONG\r\n")
            elif words[0] in (b"MSG", b"HMSG"):
                return self.reader.read(int(words[-1]) + 2)[int(words[-2]) if words[0] == b"HMSG" else 0 : -2]
        raise ConnectionError("NATS hung up")

    def api(self, subject: str, request: object = None) -> dict[str, Any]:
        self.publish(f"$JS.API.{subject}", [b"" if request is None else json.dumps(request).encode()])
        reply: dict[str, Any] = json.loads(self.receive())
        if "error" in reply:
            raise RuntimeError(f"{subject}: {reply['error']}")
        return reply

    def store(self, subject: str, texts: Sequence[str]) -> None:
        for start in range(0, len(texts), 1000):
            payloads = [text.encode() for text in texts[start : start + 1000]]
            self.publish(subject, payloads)
            if any("error" in json.loads(self.receive()) for _ in payloads):
                raise RuntimeError(f"{subject} refused a message")

    def count(self, stream: str) -> int:
        return int(self.api(f"STREAM.INFO.{stream}")["state"]["messages"])

    def read(self, stream: str) -> Iterator[bytes]:
        count, config = self.count(stream), {"durable_name": "reader", "ack_policy": "none"}
        self.api(f"CONSUMER.DURABLE.CREATE.{stream}.reader", {"stream_name": stream, "config": config})
        for start in range(0, count, 1000):
            wanted = min(1000, count - start)
            self.publish(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.reader", [b"%d" % wanted])
            yield from (self.receive() for _ in range(wanted))
