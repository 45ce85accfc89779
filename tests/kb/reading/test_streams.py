"""Bytes that do not decode never pass for a log without errors."""

import lzma
import random
import struct
import zlib
from importlib import import_module

import pytest

import tracekb
from small_base import STEPS, base_of, entry_text, ids
from tracekb._reading.streams import _ZSTD

BASE = base_of(oom=entry_text("out of memory"))
LOG = (STEPS + "RuntimeError: out of memory\n").encode()
NOISE = random.Random(1).randbytes(3000)


def test_the_older_lzma_format_is_read():
    assert ids(BASE.match(lzma.compress(LOG, lzma.FORMAT_ALONE))) == ["oom"]


def test_zstd_frames_to_skip_are_skipped():
    frames = [import_module(_ZSTD).compress(part) for part in (LOG[:50], LOG[50:])]
    assert ids(BASE.match(b"".join(struct.pack("<III", 0x184D2A50, 4, len(one)) + one for one in frames))) == ["oom"]


@pytest.mark.parametrize("data", [NOISE, zlib.compress(LOG)], ids=["encrypted", "bare zlib"])
def test_other_bytes_are_refused_as_not_text(data):
    with pytest.raises(tracekb.InputError, match="is not text"):
        BASE.match(data)


def test_a_log_with_binary_data_in_it_is_read_with_a_warning():
    diagnosis = BASE.match(NOISE + b"\n" + LOG)
    assert ids(diagnosis) == ["oom"] and "in part not text" in diagnosis.warnings[0]


def test_utf8_after_utf16_gets_a_warning_and_utf16_alone_gets_none():
    start = (STEPS + "\u4e0a\u4f20\u5b8c\u6210\n").encode("utf-16")
    assert "goes on as something else" in BASE.match(start + LOG).warnings[0]
    assert BASE.match(start).warnings == ()
