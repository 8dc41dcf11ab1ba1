"""Few-shot named-entity recognition and redaction, for prose and logs.

>>> tagger = fsner.learn(["[Ana](person) left [Oslo](place).", "[Tom](person) lives in [Leeds](place)."])
>>> [(span.text, span.label) for span in tagger.tag("Ida flew to Porto.")]
[('Ida', 'person'), ('Porto', 'place')]
"""

from ._best import fetch_best
from ._learn import learn
from ._native import Span, Spans, __version__
from ._raw import Discovery, discover, sentences, suggest
from ._tagger import Tagger, open
from ._vault import Vault
from .errors import (
    EncoderError,
    Error,
    ExamplesError,
    FileError,
    FsnerWarning,
    OptionsError,
    TableError,
    TextError,
    UntrustedError,
)

__all__ = [
    "Discovery",
    "EncoderError",
    "Error",
    "ExamplesError",
    "FileError",
    "FsnerWarning",
    "OptionsError",
    "Span",
    "Spans",
    "TableError",
    "Tagger",
    "TextError",
    "UntrustedError",
    "Vault",
    "__version__",
    "discover",
    "fetch_best",
    "learn",
    "open",
    "sentences",
    "suggest",
]
