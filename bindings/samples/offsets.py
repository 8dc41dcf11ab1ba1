#!/usr/bin/env python3
"""Calls libfsner through ctypes. Its offsets count UTF-8 bytes; Python's count code points.

offsets.py PREFIX/lib/libfsner.so TABLE TEXT
"""

import sys
from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_float, c_size_t, c_void_p


class Span(Structure):
    _fields_ = (("start", c_size_t), ("end", c_size_t), ("label", c_char_p), ("score", c_float))


def main(library: str, table: str, text: str) -> None:
    fsner = CDLL(library)
    fsner.fsner_error_message.restype = c_char_p
    fsner.fsner_spans_len.restype = c_size_t
    fsner.fsner_spans_get.restype = POINTER(Span)
    engine, spans, error = c_void_p(), c_void_p(), c_void_p()
    data = text.encode()
    if fsner.fsner_engine_open(table.encode(), None, byref(engine), byref(error)) or fsner.fsner_engine_tag(
        engine, data, c_size_t(len(data)), byref(spans), byref(error)
    ):
        sys.exit(fsner.fsner_error_message(error).decode())
    # Spans are sorted, so one pass converts them all.
    byte = end = 0
    for index in range(fsner.fsner_spans_len(spans)):
        span = fsner.fsner_spans_get(spans, c_size_t(index)).contents
        start = end + len(data[byte : span.start].decode())
        byte, end = span.end, start + len(data[span.start : span.end].decode())
        print(start, end, span.label.decode(), text[start:end], sep="\t")
    fsner.fsner_spans_free(spans)
    fsner.fsner_engine_free(engine)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
