"""Learning a table."""

from collections.abc import Mapping, Sequence

from . import _native
from ._arguments import Examples, File, Options, native_options, read_into, warn_of, words
from ._best import fetch_best
from ._tagger import Tagger
from .errors import ExamplesError


def learn(
    examples: Examples = (),
    *,
    labels: Sequence[str] | Mapping[str, str] = (),
    add: File | Tagger | None = None,
    always: Mapping[str, str | Sequence[str]] | None = None,
    never: Sequence[str] = (),
    recognise: Mapping[str, str | None] | None = None,
    kinds: Mapping[str, str] | None = None,
    types: Mapping[str, str] | None = None,
    method: str | None = None,
    profile: str | None = None,
    speed: str | None = None,
    encoder: File | None = None,
    name: str | None = None,
    revision: int | None = None,
    keep_examples: bool = True,
    strict: bool = False,
    format: str | None = None,
    field: str | None = None,
    tag_names: Sequence[str] = (),
    encoding: str | None = None,
    options: Options | None = None,
) -> Tagger:
    """Learns a table. Each keyword does what the like-named flag of `fsner learn` does.

    `examples` is a file, or a list. An item of the list is one example in markup, such as `"[Ana](person) left"`; a
    dict or a tuple in any form that fsner reads as JSON; the result of `tag`; or a file. `labels` are found by their
    names, and as a dict by their descriptions too. `options` are those of `fsner.open`.
    """
    reader = _native.Examples(format, field, words(tag_names), encoding)
    doubts = list(read_into(reader, examples))
    settings: Options = {**(add._options if isinstance(add, Tagger) else {}), **(options or {})}
    if encoder not in (None, "builtin", "english", "multilingual", "none"):
        settings["encoder"] = encoder
    plan = {
        "add": add._engine.table() if isinstance(add, Tagger) else add,
        "labels": list(labels.items()) if isinstance(labels, Mapping) else [(label, "") for label in words(labels)],
        "always": [(label, regex) for label, regexes in (always or {}).items() for regex in words(regexes)],
        "never": words(never),
        "recognise": list((recognise or {}).items()),
        "kinds": list((kinds or {}).items()),
        "types": list((types or {}).items()),
        "method": method,
        "profile": profile,
        "speed": speed,
        "encoder": encoder,
        "name": name,
        "revision": revision,
        "keep_examples": keep_examples,
    }
    table, more, notes = _native.learn(reader, plan, native_options(settings), fetch_best)
    if strict and doubts + more:
        raise ExamplesError("\n".join(doubts + more))
    warn_of(notes + doubts + more)
    return Tagger(table, settings)
