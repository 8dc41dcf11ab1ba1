"""The steps of the check. Each returns what it has seen, or raises `Failure`."""

import json
import shutil
import struct
import time
from collections.abc import Callable
from pathlib import Path

from machine import TIMEOUT_SECONDS, Call, Machine, Ran, expect, select

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
METHODS = ("fitted", "prototype", "margin")
ON_GPU = "--device cuda"
# The same kernels, without the captures at each start.
PLAIN = f"{ON_GPU} --no-cuda-graphs"
CUBLAS_TF32_TENSOR_OP_MATH = "3"
# From one word to several windows, so that many buckets run.
LINES = [" ".join(["Ana", "Berg", "flew", "to", "Oslo"][at % 5] for at in range(length)) for length in range(1, 300, 7)]
TEXT = "".join(f"{line}\n" for line in LINES)


def section(table: Path, kind: bytes) -> bytes:
    """See docs/table-format.md."""
    data = table.read_bytes()
    (count,) = struct.unpack_from("<I", data, 12)
    entries = struct.iter_unpack("<4s4xQQ", data[160 : 160 + 24 * count])
    return next(data[offset : offset + length] for name, offset, length in entries if name == kind)


def uploads_of_rows(calls: list[Call], table: Path) -> int:
    rows = section(table, b"ROW1")
    expect(any(rows), f"the rows of {table.name} are all zeros")
    total = sum(memoryview(rows).cast("I")) % 2**32
    return len(select(calls, "copy", "host", "device", str(len(rows)), str(total)))


def after_warming(calls: list[Call]) -> list[Call]:
    """Warming gives nothing back to the host, so this starts at the end of the first real run."""
    results = select(calls, "copy", "device", "pinned")
    expect(results, "no result was copied to pinned memory")
    return calls[calls.index(results[0]) :]


def expect_answers(out: str, lines: list[str]) -> None:
    answers = [json.loads(row) for row in out.splitlines()]
    for answer in answers:
        expect("error" not in answer and "spans" in answer, f"a line was answered with {answer}")
    expect([answer["text"] for answer in answers] == lines, f"{len(lines)} lines got {len(answers)} other answers")


def expect_waiting(calls: list[Call]) -> None:
    """A copy to pinned memory returns before it is done, so each run must wait for its result."""
    is_pending = False
    for call in calls:
        expect(not is_pending or call[:2] != ["copy", "pinned"], "a run did not wait for its result")
        is_pending = call[:3] == ["copy", "device", "pinned"] or is_pending and call[0] != "cudaStreamSynchronize"
    expect(not is_pending, "the last run did not wait for its result")


def tag(machine: Machine, flags: str, table: str = "fitted", **settings: int) -> Ran:
    (machine.scratch / "text").write_text(TEXT)
    ran = machine.run(f"tag {table} text --format jsonl {flags}", **settings)
    expect_answers(ran.out, LINES)
    expect(uploads_of_rows(ran.calls, machine.scratch / table) == 1, f"the rows of {table} were not uploaded just once")
    expect(select(after_warming(ran.calls), "copy", "pinned", "device"), "no text was copied from pinned memory")
    expect_waiting(ran.calls)
    return ran


def load(machine: Machine, version: str) -> str:
    facts = {line[:16].strip(): line[17:] for line in machine.run("doctor").out.splitlines()}
    expect(facts["runtime"].startswith(f"ONNX Runtime {version},"), f"the runtime is {facts['runtime']}")
    expect(facts["device cuda"] == "ready", facts["device cuda"])
    return f"ONNX Runtime {version}; {facts['driver']}"


def choice(machine: Machine, version: str) -> str:
    """Machines that are to get the other build are only seen to refuse this one, which spares its download."""
    machines = {(12080, 90): "1.26.0", (13000, 70): "1.26.0", (13000, 75): "1.27.0", (13000, 90): "1.27.0"}
    for (driver, capability), suited in machines.items():
        place = f"with driver {driver} and compute capability {capability}"
        if suited == version:
            path = machine.run("runtime --gpu", driver=driver, capability=capability).out.strip()
            expect(path.endswith(version), f"{place}, the choice is {path}")
        elif suited < version:
            said = machine.run("doctor", driver=driver, capability=capability).out
            cause = "the driver runs up to CUDA 12" if driver < 13000 else "GPU number 0, of compute capability 7.0"
            expect(cause in said, f"{place}, the build is not refused: {said}")
    return "by driver and compute capability"


def learn(machine: Machine, _: str) -> str:
    shutil.copy(EXAMPLES / "names.txt", machine.scratch)
    for method in METHODS:
        ran = machine.run(f"learn names.txt --speed fast --method {method} -o {method} {PLAIN}")
        expect(select(after_warming(ran.calls), "product", "fp16"), f"{method} ran no encoder on the device")
        # The stand-in's memory holds noise from -1 to 1, and the host's buffers start as zeros.
        probe = memoryview(section(machine.scratch / method, b"PROB")).cast("f")
        expect(all(0 < abs(number) <= 1 for number in probe), f"the vectors of {method} are not the device's")
        tag(machine, PLAIN, method)
    return f"{', '.join(METHODS)}: vectors come from the device, and rows go to it"


def precision(name: str, kinds: set[str]) -> Callable[[Machine, str], str]:
    def step(machine: Machine, _: str) -> str:
        calls = tag(machine, f"{PLAIN} --precision {name}").calls
        products = select(after_warming(calls), "product")
        seen = {call[1] for call in products}
        expect(seen == kinds, f"the products are in {sorted(seen)}, not {sorted(kinds)}")
        modes = {call[1] for call in select(calls, "cublasSetMathMode")}
        expect(CUBLAS_TF32_TENSOR_OP_MATH not in modes, "TF32 is switched on")
        expect(not select(calls, "cudaStreamBeginCapture"), "a graph was captured in spite of --no-cuda-graphs")
        return f"{len(LINES)} lines, by {len(products)} products in {' and '.join(sorted(seen))}"

    return step


def int8(machine: Machine, _: str) -> str:
    said = machine.run(f"tag fitted {ON_GPU} --precision int8", status=2).err
    expect("int8 runs on the CPU only" in said, said)
    return "refused, as it is for CPUs"


def graphs(machine: Machine, _: str) -> str:
    seen = []
    for name in ("fp16", "fp32"):
        ran = tag(machine, f"{ON_GPU} --precision {name}")
        expect("without CUDA graphs" not in ran.err, ran.err)
        begins = [at for at, call in enumerate(ran.calls) if call[0] == "cudaStreamBeginCapture"]
        ends = [at for at, call in enumerate(ran.calls) if call[0] == "cudaStreamEndCapture"]
        expect(begins and len(begins) == len(ends), f"{len(begins)} captures began, and {len(ends)} ended")
        for begin, end in zip(begins, ends):
            captured = ran.calls[begin:end]
            expect(select(captured, "product", name), f"a graph holds no product in {name}")
            # A real capture fails at these, or keeps an address on the host that is gone by the replay.
            for call in captured:
                is_barred = call[0] in ("allocate", "cudaFree") or call[0].endswith("Synchronize")
                expect(not is_barred and "host" not in call, f"a capture holds the call {' '.join(call)}")
        tagging = after_warming(ran.calls)
        expect(not select(tagging, "cudaStreamBeginCapture"), "a graph was captured after the start")
        replays = [call[1] for call in select(tagging, "cudaGraphLaunch")]
        # The first result is that of a replay before `tagging`.
        runs = len(select(tagging, "copy", "device", "pinned")) - 1
        expect(len(replays) == runs, f"{runs} runs made {len(replays)} replays")
        expect(len(set(replays)) > 1, "lines of many lengths did not replay several graphs")
        seen.append(f"{name}: {len(ends)} captured, {len(replays)} replays of {len(set(replays))}")
    return "; ".join(seen)


def fallback(machine: Machine, _: str) -> str:
    ran = tag(machine, ON_GPU, captures=0)
    expect(ran.err.count("without CUDA graphs") == 1, f"a refused capture did not give one warning: {ran.err}")
    expect(select(after_warming(ran.calls), "product", "fp16"), "the encoder did not run on the device")
    return "a refused capture costs only the graphs"


def reload(machine: Machine, _: str) -> str:
    old, new, live, out, err = (machine.scratch / name for name in ("fitted", "wider", "live", "out", "err"))
    # Rows are padded to 16 columns, and each label takes two.
    more = "On [Monday](day) at [noon](hour), [two](number) [red](colour) [cats](animal) ate [fish](food).\n"
    (machine.scratch / "more.txt").write_text(more)
    machine.run(f"learn more.txt --add fitted -o wider {PLAIN}")
    expect(len(section(new, b"ROW1")) != len(section(old, b"ROW1")), "the two tables' rows have the same shape")
    shutil.copy(old, live)
    words = f"tag live --watch --no-cache --format jsonl {ON_GPU}"
    with out.open("w") as to, err.open("w") as errors, machine.start(words, to.fileno(), errors.fileno()) as process:
        sent: list[str] = []

        def feed_until(has_happened: Callable[[], bool], event: str) -> None:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not has_happened():
                is_alive = process.poll() is None and time.monotonic() < deadline
                expect(is_alive and "not reloaded" not in err.read_text(), f"{event} never came: {err.read_text()}")
                if out.read_text().count("\n") == len(sent):
                    print(TEXT, end="", file=process.stdin, flush=True)
                    sent.extend(LINES)
                time.sleep(0.05)

        try:
            feed_until(lambda: out.stat().st_size > 0, "the first answer")
            before = len(machine.calls())
            shutil.copy(new, machine.scratch / "next")
            (machine.scratch / "next").replace(live)
            feed_until(lambda: "Reloaded" in err.read_text(), "the reload")
            feed_until(lambda: out.read_text().count("\n") == len(sent), "the rest of the answers")
            reloaded = len(machine.calls())
            process.communicate(TEXT, TIMEOUT_SECONDS)
        finally:
            process.kill()
    expect(process.returncode == 0, f"`fsner {words}` ended with {process.returncode}: {err.read_text()}")
    expect_answers(out.read_text(), sent + LINES)
    calls = machine.calls()
    expect(uploads_of_rows(calls[before:], new), "the new table's rows never reached the device")
    expect(not select(calls[before:], "cudaStreamBeginCapture"), "the reload captured graphs again")
    expect(select(calls[reloaded:], "cudaGraphLaunch"), "no graph was replayed after the reload")
    # Beside the graphs, the only products are the head's: of the squares with ones, and of the vectors with the rows.
    shapes = {4 * int(call[2]) * int(call[4]) for call in select(calls[reloaded:], "product") if call[2] != "1"}
    expect(shapes == {len(section(new, b"ROW1"))}, f"the last lines were scored by rows of {shapes} bytes")
    return f"wider rows took over with no new capture, and all {len(sent + LINES)} lines were answered"


STEPS: dict[str, Callable[[Machine, str], str]] = {
    "load": load,
    "learn": learn,
    # The table's own product is in fp32.
    "auto": precision("auto", {"fp16", "fp32"}),
    "fp16": precision("fp16", {"fp16", "fp32"}),
    "fp32": precision("fp32", {"fp32"}),
    "int8": int8,
    "graphs": graphs,
    "fallback": fallback,
    "reload": reload,
    "choice": choice,
}
