"""Redaction that can be undone."""

import codecs
from collections.abc import Iterable, Iterator
from typing import AnyStr

from . import _native
from ._arguments import File, warn_of


class Vault:
    """Keeps the values that `Tagger.redact(text, vault=vault)` replaces, in clear, and puts them back.

    With a `path` it is the file that `fsner tag --vault` writes, which is created if need be.
    """

    def __init__(self, path: File | None = None) -> None:
        self._native = _native.Vault(path)

    def restore(self, text: AnyStr, *, syntax: str = "auto") -> AnyStr:
        """A redacted text, or a model's answer to one, with its values back.

        A placeholder that the vault lacks stays, and gives a warning.
        """
        restorer = self._native.restorer(syntax)
        start, missing = restorer.push(text.encode(errors="surrogatepass") if isinstance(text, str) else text)
        end, more = restorer.push(None)
        warn_of(_lacks(missing + more))
        return (start + end).decode(errors="surrogatepass") if isinstance(text, str) else start + end

    def restore_stream(self, pieces: Iterable[str], *, syntax: str = "auto") -> Iterator[str]:
        """The same for an answer that comes in pieces, which may end inside a placeholder."""
        restorer, decoder = self._native.restorer(syntax), codecs.getincrementaldecoder("utf-8")("surrogatepass")

        def push(piece: bytes | None) -> Iterator[str]:
            ready, missing = restorer.push(piece)
            warn_of(_lacks(missing))
            yield from filter(None, [decoder.decode(ready, final=piece is None)])

        for piece in pieces:
            yield from push(piece.encode(errors="surrogatepass"))
        yield from push(None)


def _lacks(missing: list[str]) -> list[str]:
    return [f"the vault lacks {', '.join(dict.fromkeys(missing))}, left as found"] if missing else []
