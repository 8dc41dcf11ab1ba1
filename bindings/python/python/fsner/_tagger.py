"""A table that is ready to tag."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, AnyStr, Unpack

from . import _native
from ._arguments import Examples, File, Options, native_options, read_into, warn_of, words
from ._native import Spans
from ._vault import Vault

Sequence.register(Spans)

NO_CHARACTER = re.compile("[\ud800-\udfff\ufffd]")


def _redaction(
    labels: Sequence[str], key: str | bytes | None, withhold_unfamiliar: bool, vault: Vault | None
) -> tuple[list[str], bytes | None, bool, _native.Vault | None]:
    secret = key.encode() if isinstance(key, str) else key
    return words(labels), secret, withhold_unfamiliar, vault._native if vault else None


class Tagger:
    """Made by `fsner.learn` and `fsner.open`. Any number of threads may share one, and it can be pickled."""

    def __init__(self, table: File | bytes | _native.Table, options: Options) -> None:
        self._options = options
        self._engine = _native.Engine(table, native_options(options))

    @property
    def name(self) -> str:
        return self._engine.facts()[0]

    @property
    def revision(self) -> int:
        return self._engine.facts()[1]

    @property
    def labels(self) -> list[str]:
        return self._engine.facts()[2]

    def tag(self, text: str) -> Spans:
        """The spans of `text`, on the caller's thread."""
        return self._engine.tag(text)

    def tag_many(self, texts: Iterable[str]) -> Iterator[Spans]:
        """The spans of each text, in order, on all of the tagger's threads.

        It reads a little ahead of its results, and less so if `texts` is slow to give them.
        """
        if isinstance(texts, str):
            raise TypeError("tag_many takes many texts; tag takes one")
        return self._engine.tag_many(texts)

    def redact(
        self,
        text: AnyStr,
        *,
        syntax: str = "auto",
        vault: Vault | None = None,
        labels: Sequence[str] = (),
        key: str | bytes | None = None,
        strict: bool = False,
        withhold_unfamiliar: bool = False,
    ) -> AnyStr:
        """`text` with each value replaced by `<label>`. A value that the table misses may pass.

        JSON keeps its shape, and so does a whole file whose `syntax` is "csv", "tsv", "xml" or "mail". With a `vault`,
        placeholders are numbered, and can be restored.

        With `labels`, only those are redacted. With a secret `key` of 16 bytes or more, a value becomes a pseudonym.
        The last two withhold the whole of a log line that is not exact, or is unlike any example.
        """
        hidden: list[tuple[int, int]]
        written, hidden = self._engine.redact(text, _redaction(labels, key, withhold_unfamiliar, vault), strict, syntax)
        warn_of([])
        if isinstance(text, bytes):
            return written
        redacted = written.decode(errors="replace")
        if "\ufffd" not in redacted:
            return redacted
        # Lone surrogates have gone through as U+FFFD.
        edges = [0, *(edge for pair in hidden for edge in pair), len(text)]
        kept = (c for start, end in zip(edges[::2], edges[1::2]) for c in NO_CHARACTER.findall(text, start, end))
        return NO_CHARACTER.sub(lambda found: next(kept, found[0]), redacted)

    def fields(
        self,
        text: str,
        *,
        year: int | str | None = None,
        zone: str | None = None,
        all_keys: bool = False,
        keep_text: bool = False,
    ) -> dict[str, Any]:
        """Typed values by label, as `fsner tag --format fields` gives them. `year` and `zone` complete a time.

        `all_keys` adds every pair of the line under `"keys"`, and `keep_text` gives the text of an exact line too.
        """
        options = (None if year is None else str(year), zone, all_keys, keep_text)
        fields: dict[str, Any] = json.loads(self._engine.fields(text, options))
        return fields

    def tag_record(self, record: str, field: str | Sequence[str], *, into: str = "fsner", strict: bool = False) -> str:
        """`record` is a JSON object, whose text is under the key or dotted path `field`, or under several.

        It comes back as it was spelt, with the spans under the key `into`. With `strict`, a log line that is not exact
        gets none. A record that lacks the field raises `TextError`.
        """
        return _native.Renderer.spans().render(self._engine, record, words(field), into, strict)

    def record_fields(
        self,
        record: str,
        field: str | Sequence[str],
        *,
        into: str = "fsner",
        strict: bool = False,
        year: int | str | None = None,
        zone: str | None = None,
        all_keys: bool = False,
        keep_text: bool = False,
    ) -> str:
        """As `tag_record`, with the typed values of `fields` under `into`."""
        renderer = _native.Renderer.fields((None if year is None else str(year), zone, all_keys, keep_text))
        return renderer.render(self._engine, record, words(field), into, strict)

    def redact_record(
        self,
        record: str,
        field: str | Sequence[str],
        *,
        into: str = "fsner",
        vault: Vault | None = None,
        labels: Sequence[str] = (),
        key: str | bytes | None = None,
        strict: bool = False,
        withhold_unfamiliar: bool = False,
    ) -> str:
        """As `tag_record`, with the field redacted as `redact` does it. The record's other values stay as they are."""
        renderer = _native.Renderer.redaction(_redaction(labels, key, withhold_unfamiliar, vault))
        return renderer.render(self._engine, record, words(field), into, strict)

    def events(self, lines: Iterable[str], *, start: str | None = None, max_bytes: int | None = None) -> Iterator[str]:
        """Joins a stack trace or a wrapped statement to the log line that starts its event.

        An event starts at each line that begins as the examples do, or that the regular expression `start` matches. A
        line that would make it longer than `max_bytes` (1 MiB) starts another. A tagger that was opened with
        `multiline=True` tags an event as one text.
        """
        if isinstance(lines, str):
            raise TypeError("events takes many lines, such as an open file or text.splitlines()")
        joiner = _native.Events(self._engine, start, max_bytes)

        def pushed() -> Iterator[bytes | None]:
            yield from (joiner.push(line.encode(errors="surrogatepass")) for line in lines)
            yield joiner.flush()

        return (event.decode(errors="surrogatepass") for event in pushed() if event is not None)

    def evaluate(self, examples: Examples) -> dict[str, Any]:
        """`precision`, `recall`, `f1` and `leaked`, from 0 to 1: in all, and for each of `labels`."""
        reader = _native.Examples(None, None, [], None)
        warn_of(read_into(reader, examples))
        return self._engine.evaluate(reader)

    def reload(self, table: File | bytes) -> None:
        """Goes on with another table, while other threads tag. After an error, the old one still serves."""
        self._engine.reload(table)
        warn_of([])

    def save(self, path: File) -> None:
        """Writes the table by a rename, so that a crash leaves the old file or the new one."""
        self._engine.save(path)

    def __bytes__(self) -> bytes:
        return self._engine.to_bytes()

    def __reduce__(self) -> tuple[Callable[..., "Tagger"], tuple[bytes, Options]]:
        return Tagger, (bytes(self), self._options)

    def __repr__(self) -> str:
        return f"Tagger(name={self.name!r}, revision={self.revision}, labels={self.labels})"


def open(table: File | bytes, **options: Unpack[Options]) -> Tagger:
    """Opens a table's file, its bytes, `"builtin:names"` or `"builtin:pii"`.

    With `map_in_place`, processes share one copy of the file, which may then be replaced only by a rename.
    """
    tagger = Tagger(table, options)
    warn_of([])
    return tagger
