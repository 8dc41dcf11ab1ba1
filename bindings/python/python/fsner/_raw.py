"""What can be learnt from raw lines: their kinds, and which of them to mark."""

import codecs
import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._arguments import File, warn_of
from ._tagger import Tagger


def read(lines: File | Iterable[str]) -> Iterator[str | bytes]:
    """A file is read a line at a time, unless it is UTF-16."""
    if not isinstance(lines, str | os.PathLike):
        yield from lines
        return
    with open(lines, "rb") as file:
        yield from [file.read()] if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else file


class Discovery:
    """What a raw log holds. Each of `kinds` has a `pattern`, a `count`, a `template` and an `example`."""

    def __init__(self, found: _native.Discovery) -> None:
        self._found = found
        kinds, self.header, self.lines, self.known_lines, self.unplaced_lines = found.facts()
        self.kinds: list[dict[str, Any]] = [json.loads(kind) for kind in kinds.split("\n") if kind]

    def tagger(self) -> Tagger:
        """Parses those kinds of line. Its table holds a few lines of each."""
        return Tagger(self._found.table(), {})


def discover(lines: File | Iterable[str], *, tagger: Tagger | None = None, field: str | None = None) -> Discovery:
    """Finds the kinds of line in a raw log, with no marks. `lines` is a file's path, or any number of lines.

    With a `tagger`, it looks only at the lines that its table does not parse exactly. With `field`, each line is a JSON
    object, whose text is under that key or dotted path.
    """
    return Discovery(_native.Discovery(read(lines), tagger._engine if tagger else None, field))


def sentences(document: str | bytes, *, syntax: str = "auto") -> list[str]:
    """A document's sentences, however it is wrapped, for `suggest` to choose from. `syntax` is as for `redact`."""
    return _native.sentences(document, syntax)


def suggest(
    lines: File | Iterable[str],
    count: int = 10,
    *,
    tagger: Tagger | None = None,
    field: str | None = None,
    profile: str | None = None,
) -> list[str]:
    """The raw lines that are most worth marking, as markup. `lines` is a file's path, or any number of lines.

    With a `tagger`, it prefers the lines that its table cannot yet parse or is unsure of, and marks them as it would.
    With `field`, each line is a JSON object, and the marks go inside that key or dotted path.
    """
    chosen = _native.suggest(read(lines), count, tagger._engine if tagger else None, field, profile)
    warn_of([])
    return chosen
