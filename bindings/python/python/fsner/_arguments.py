"""Turning Python's ways of giving examples and options into the native module's."""

import importlib.util
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from . import _native
from .errors import FsnerWarning

File = str | os.PathLike[str]
Example = File | Mapping[str, Any] | tuple[str, Any] | _native.Spans
Examples = File | Iterable[Example]

SURROGATE = re.compile("[\ud800-\udfff]")

_native.set_installed_folder(Path(__file__).parent)


class Options(TypedDict, total=False):
    """Each does what the like-named flag of `fsner tag` does."""

    threads: int | None
    encoder: File | None
    runtime: File | None
    device: str
    precision: str
    cuda_graphs: bool
    min_score: float
    labels: Sequence[str]
    hide_lists: Mapping[str, Sequence[str]]
    keep_list: Sequence[str]
    cache: bool
    multiline: bool
    map_in_place: bool
    trust: Sequence[str]
    allow_rollback: bool


def words(given: str | Iterable[str]) -> list[str]:
    """A string is one word, and not its letters."""
    return [given] if isinstance(given, str) else list(given)


@cache
def own_runtime() -> Path | None:
    """The library in the `onnxruntime` package, which is not imported."""
    spec = importlib.util.find_spec("onnxruntime")
    folders = spec.submodule_search_locations or [] if spec else []
    return next((path for folder in folders for path in Path(folder).glob("capi/libonnxruntime.so*")), None)


def default_runtime() -> Path | None:
    """None leaves it to the library, which reads `FSNER_RUNTIME`.

    A fetched GPU build serves the CPU too. A process keeps its first runtime, so the package's own would shut out a GPU
    from then on.
    """
    return None if os.environ.get("FSNER_RUNTIME") else _native.fetched_gpu_runtime() or own_runtime()


def native_options(given: Options) -> _native.Options:
    for key in given.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {key!r}; the options are {', '.join(Options.__annotations__)}")
    defaults = {"threads": None, "encoder": None, "device": "cpu", "precision": "auto", "min_score": 0.0}
    switches = {"cache": True, "multiline": False, "map_in_place": False, "cuda_graphs": True, "allow_rollback": False}
    lists = {
        "labels": words(given.get("labels", ())),
        "trust": words(given.get("trust", ())),
        "hide_lists": [(label, words(values)) for label, values in given.get("hide_lists", {}).items()],
        "keep_list": words(given.get("keep_list", ())),
    }
    runtime = given.get("runtime") or default_runtime()
    return _native.Options({**defaults, **switches, **given, **lists, "runtime": runtime})


def warn_of(doubts: Iterable[str]) -> None:
    """Attributes `doubts`, and what the library has logged, to the caller's caller."""
    for doubt in [*_native.take_warnings(), *doubts]:
        warnings.warn(doubt, FsnerWarning, stacklevel=3)


def as_record(example: object) -> object:
    if isinstance(example, _native.Spans):
        return {"text": example.text, "spans": [[span.start, span.end, span.label] for span in example]}
    return dict(example) if isinstance(example, Mapping) else example


def plain(value: Any) -> Any:
    """For `json.dumps`: NumPy's numbers and arrays, as a data frame holds them."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"an example holds a {type(value).__name__}, which is no text, number, list or dict")
    return value.tolist()


def read_into(reader: _native.Examples, examples: Examples) -> Iterator[str]:
    """Gives the warnings."""
    if isinstance(examples, str) and "](" in examples and not os.path.isfile(examples):
        examples = [line for line in examples.splitlines() if line.strip()]
    if isinstance(examples, str | os.PathLike):
        yield from reader.add_file(examples)
        return
    numbered = enumerate([examples] if isinstance(examples, Mapping) else examples, 1)
    for is_record, run in itertools.groupby(numbered, lambda pair: not isinstance(pair[1], str | os.PathLike)):
        if is_record:
            numbers, records = zip(*run, strict=True)
            lines = (json.dumps(as_record(record), ensure_ascii=False, default=plain) for record in records)
            # Blank lines make each record's line its place in the list.
            yield from reader.add_json("examples", "\n" * (numbers[0] - 1) + SURROGATE.sub("\ufffd", "\n".join(lines)))
            continue
        for number, example in run:
            if isinstance(example, str) and ("](" in example or not os.path.isfile(example)):
                yield from reader.add_markup(f"examples:{number}", SURROGATE.sub("\ufffd", example))
            elif isinstance(example, str | os.PathLike):
                yield from reader.add_file(example)
