#!/usr/bin/env python3
"""Trials of the services under load and failure, too long for the test suite. Linux only.

    benches/services.py FSNER {worker,rsyslog,relay,speed,overload}... [--table TABLE --text FILE]

Each starts its own servers, on loopback. The status is 1 if anything is lost or differs from `fsner tag`.
Without --table, they use a log table learnt from the samples.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from services_kit import CHECKOUT, PATIENCE_SECONDS, Nats, Process, eventually, installed, log_lines


@dataclass
class Bench:
    program: Path
    table: Path
    lines: list[str]
    flags: list[str]
    batch: int
    folder: Path

    def command(self, name: str, *more: str) -> list[str]:
        return [str(self.program), name, str(self.table), "--threads", "1", *self.flags, *more]

    def tag(self, lines: list[str], *more: str) -> list[str]:
        text = "".join(f"{line}\n" for line in lines)
        return subprocess.check_output(self.command("tag", *more), input=text, text=True).split("\n")[:-1]

    @contextlib.contextmanager
    def server(self, *more: str) -> Iterator[tuple[Process, int]]:
        with Process(self.folder, *self.command("serve", "--listen", "0", *more)) as process:
            yield process, int(process.says(r"Listening on .*:(\d+)\n")[1])

    def batches(self, lines: list[str]) -> list[list[str]]:
        return [lines[start : start + self.batch] for start in range(0, len(lines), self.batch)]


def post(port: int, route: str, body: bytes) -> tuple[int, bytes]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_SECONDS)) as connection:
        connection.request("POST", route, body)
        response = connection.getresponse()
        return response.status, response.read()


def compare(expected: list[str], found: list[str]) -> bool:
    missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
    strange = set(extra) - set(expected)
    print(f"  {len(expected)} in, {len(found)} out: {missing.total()} missing, {len(strange)} unlike `tag`, ", end="")
    print(f"{extra.total() - len(strange)} twice")
    return not missing and not strange


def worker(bench: Bench) -> bool:
    """Two workers, of which one is killed at each sixth of the way; halfway, the server is killed instead."""
    with contextlib.ExitStack() as stack:

        def start_server(port: int) -> tuple[Process, int]:
            words = (installed("nats-server"), "-js", "-sd", bench.folder, "-a", "127.0.0.1", "-p", str(port))
            server = stack.enter_context(Process(bench.folder, *words))
            return server, int(server.says(r"(?s)client connections on [\d.]+:(\d+).*Server is ready")[1])

        def start_worker() -> Process:
            flags = f"--nats 127.0.0.1:{port} --input in --output out --consumer trial".split()
            return stack.enter_context(Process(bench.folder, *bench.command("worker", *flags)))

        def wait_for(results: int) -> None:
            eventually(f"{results} results", lambda: nats.count("out") >= results)

        def is_settled() -> bool:
            state = nats.api("CONSUMER.INFO.in.trial")
            return bool(state["num_pending"] == state["num_ack_pending"] == 0)

        server, port = start_server(-1)
        nats = Nats(port)
        for stream in ("in", "out"):
            nats.api(f"STREAM.CREATE.{stream}", {"name": stream, "subjects": [stream]})
        nats.store("in", bench.lines)
        workers = [start_worker(), start_worker()]
        for sixth in range(1, 6):
            wait_for(len(bench.lines) * sixth // 6)
            if sixth == 3:
                server.kill()
                server, _ = start_server(port)
                nats = Nats(port)
            else:
                workers.pop(0).kill()
                workers.append(start_worker())
        eventually("every acknowledgement", is_settled)
        again = nats.api("CONSUMER.INFO.in.trial")["delivered"]["consumer_seq"] - len(bench.lines)
        dropped = sum(int(count) for last in workers for count in re.findall(r"dropped: (\d+)", last.terminate()))
        print(f"  {again} deliveries were repeats; the last two workers saw the stream drop {dropped} results")
        return compare(bench.tag(bench.lines), [result.decode() for result in nats.read("out")])


def rsyslog(bench: Bench) -> bool:
    """The shipped configuration, fed through a socket."""
    folder = bench.folder
    config = (CHECKOUT / "deploy/rsyslog.conf").read_text().replace("/var/log", str(folder))
    config = config.replace(
        "/usr/local/bin/fsner rsyslog /var/lib/fsner/table.fsner", " ".join(bench.command("rsyslog"))
    )
    own = f'module(load="imuxsock" sysSock.use="off")\ninput(type="imuxsock" socket="{folder}/log" flowControl="on")'
    (folder / "conf").write_text(
        f'{own}\n{config}\nif $programname == "end" then action(type="omfile" file="{folder}/end")'
    )
    words = (installed("rsyslogd"), "-n", "-f", folder / "conf", "-i", folder / "pid")
    with Process(folder, *words) as rsyslogd, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        eventually("rsyslogd", lambda: sender.connect_ex(str(folder / "log")) == 0)
        started = time.monotonic()
        for line in bench.lines:
            sender.send(f"<38>Dec 24 18:02:11 sshd[7]: {line}".encode())
        sender.send(b"<38>Dec 24 18:02:11 end: of the trial")
        eventually("the last message", (folder / "end").exists)
        print(f"  {len(bench.lines) / (time.monotonic() - started):.0f} messages a second")
        rsyslogd.terminate()
    rows = map(json.loads, (folder / "sshd-tagged.jsonl").read_text().split("\n")[:-1])
    found = [json.dumps({"text": row["message"], **row["fsner"]}) for row in rows]
    # rsyslog counts the space after the tag as part of the message.
    return compare([json.dumps(json.loads(row)) for row in bench.tag([f" {line}" for line in bench.lines])], found)


def relay(bench: Bench) -> bool:
    """Four senders that retry as shippers do, while the destination closes its port for two seconds, twice."""
    taken: list[str] = []
    statuses: list[int] = []

    class Destination(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            taken.extend(self.rfile.read(int(self.headers["Content-Length"])).decode().split("\n")[:-1])
            self.send_response_only(200)
            self.end_headers()

    def send(batch: list[str]) -> None:
        def is_acknowledged() -> bool:
            statuses.append(status := post(port, "/v1/relay", "\n".join(batch).encode())[0])
            return status == 200

        eventually("the relay", is_acknowledged)

    records = [json.dumps({"message": line}) for line in bench.lines]
    destination = HTTPServer(("127.0.0.1", 0), Destination)
    address = ("127.0.0.1", destination.server_port)
    with bench.server("--forward", f"http://{address[0]}:{address[1]}") as (_, port), ThreadPoolExecutor(4) as pool:
        sending = pool.map(send, bench.batches(records))
        for third in (1, 2):
            while len(taken) < len(records) * third // 3:
                destination.handle_request()
            destination.server_close()
            time.sleep(2)
            destination = HTTPServer(address, Destination)
        threading.Thread(target=destination.serve_forever, daemon=True).start()
        list(sending)
    print(f"  statuses: {dict(Counter(statuses))}")
    return compare(bench.tag(records, "--field", "message"), taken)


def speed(bench: Bench) -> bool:
    """Four clients against `tag` on a pipe, in turns. Each round has new processes, and times neither's start."""
    bodies = [json.dumps({"texts": batch}).encode() for batch in bench.batches(bench.lines)]
    text, first = "".join(f"{line}\n" for line in bench.lines).encode(), "The first line warms it up."

    def by_tag() -> tuple[float, float]:
        with Process(bench.folder, *bench.command("tag"), pipes=True) as process, ThreadPoolExecutor(1) as pool:
            stdin, stdout = process.child.stdin, process.child.stdout
            assert stdin and stdout
            stdin.write(f"{first}\n".encode())
            stdin.flush()
            stdout.readline()
            cpu, started, left = process.cpu_seconds(), time.monotonic(), len(bench.lines)
            pool.submit(lambda: (stdin.write(text), stdin.flush()))
            while left:
                left -= os.read(stdout.fileno(), 1 << 20).count(b"\n")
            return process.cpu_seconds() - cpu, time.monotonic() - started

    def by_http() -> tuple[float, float]:
        with bench.server() as (process, port), ThreadPoolExecutor(4) as pool:
            post(port, "/v1/tag", json.dumps({"texts": [first]}).encode())
            cpu, started = process.cpu_seconds(), time.monotonic()
            if set(pool.map(lambda body: post(port, "/v1/tag", body)[0], bodies)) != {200}:
                raise RuntimeError("a request was refused")
            return process.cpu_seconds() - cpu, time.monotonic() - started

    rounds = [(by_tag(), by_http()) for _ in range(5)]
    for index, clock in enumerate(("CPU time", "wall time")):
        ratios = sorted(tag[index] / served[index] for tag, served in rounds)
        rate = len(bench.lines) / statistics.median(tag[index] for tag, _ in rounds)
        print(f"  by {clock}: {ratios[2]:.2f}x of `tag` ({ratios[0]:.2f} to {ratios[4]:.2f}), at {rate:.0f} lines/s")
    return True


def overload(bench: Bench) -> bool:
    """Requests at ten times the rate that it was just seen to serve, for 20 seconds, whatever the replies."""
    seconds = 20
    bodies = [json.dumps({"texts": batch}).encode() for batch in bench.batches(bench.lines)]

    def timed(number: int) -> tuple[int, float]:
        started = time.monotonic()
        return post(port, "/v1/tag", bodies[number % len(bodies)])[0], time.monotonic() - started

    def in_pairs() -> list[int]:
        with ThreadPoolExecutor(2) as pair:
            return [status for status, _ in pair.map(timed, range(len(bodies)))]

    with bench.server("--no-cache") as (process, port), ThreadPoolExecutor(2000) as pool:
        started = time.monotonic()
        before, started = in_pairs().count(200) / (time.monotonic() - started), time.monotonic()
        sent: list[Future[tuple[int, float]]] = []
        memory = [process.resident_megabytes()] + [0.0] * 4
        while (elapsed := time.monotonic() - started) < seconds:
            while len(sent) < 10 * before * elapsed:
                sent.append(pool.submit(timed, len(sent)))
            quarter = 1 + int(4 * elapsed / seconds)
            memory[quarter] = max(memory[quarter], process.resident_megabytes())
            time.sleep(0.005)
        replies = [request.result() for request in sent]
        drained, after = time.monotonic() - started - seconds, Counter(in_pairs())
    print(f"  offered {len(sent) / seconds:.0f} requests a second, having served {before:.1f}")
    halves = {"first": replies[: len(replies) // 2], "second": replies[len(replies) // 2 :]}
    for half, some in halves.items():
        for status in sorted({status for status, _ in some}):
            took = sorted(1000 * took for found, took in some if found == status)
            print(f"  {half} half, {status}: {len(took)}, median {statistics.median(took):.1f} ms, ", end="")
            print(f"99% within {took[len(took) * 99 // 100]:.0f} ms")
    print(f"  MB before, and at most in each quarter: {', '.join(f'{megabytes:.0f}' for megabytes in memory)}")
    print(f"  the last reply came {drained:.1f} s after the load ended; statuses from then on: {dict(after)}")
    return {status for status, _ in replies} == {200, 429} and set(after) == {200}


def main() -> int:
    trials = {trial.__name__: trial for trial in (worker, rsyslog, relay, speed, overload)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--text", type=Path, help="lines to use in place of the sample log")
    parser.add_argument("--lines", type=int, default=100_000, help="the most lines to use")
    parser.add_argument("--batch", type=int, default=1000, help="lines in a request")
    parser.add_argument("--flags", default="", help="more flags for the engine, as in --flags='--encoder DIR'")
    args = parser.parse_args()
    lines = args.text.read_text().splitlines()[: args.lines] if args.text else log_lines(args.lines)
    passed = True
    for name in args.trials:
        print(f"{name}: {trials[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            table = args.table or Path(scratch, "ssh.fsner")
            if not args.table:
                learn = [args.program, "learn", CHECKOUT / "examples/ssh.txt", "-o", table]
                subprocess.run(learn, check=True, capture_output=True)
            bench = Bench(args.program.resolve(), table.resolve(), lines, args.flags.split(), args.batch, Path(scratch))
            passed &= trials[name](bench)
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
