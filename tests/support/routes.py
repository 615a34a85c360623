"""Makes a table of a few hundred rows take the routes of a large one."""

import io
import sys
from dataclasses import replace
from pathlib import Path

from ledger import Refusal
from ledger.scanning.quick.pieces import Quick
from tests.support.sums import sums

SMALL = {
    "ledger.sources.text.chunks.QUICK_FROM_BYTES": 0,
    "ledger.sources.text.chunks.CHUNK_BYTES": 900,
    "ledger.sources.text.chunks.PIECE_CHUNKS": 32,
    "ledger.sources.text.in_place.FROM_BYTES": 2_000,
    "ledger.sources.frames.QUICK_FROM_CELLS": 0,
    "ledger.sources.numbered.STRETCH_ROWS": 60,
    "ledger.sources.numbered.PIECE_CELLS": 1_600,
    "ledger.scanning.rows.BLOCK_ROWS": 50,
}


def shrink(patch, *, duckdb=True):
    """Lower the size limits. Returns a list that will collect each piece that DuckDB adds up."""
    for name, size in SMALL.items():
        patch.setattr(name, size)
    taken, real_take = [], Quick.take

    def watched(piece):
        def take(odd_lines):
            taken.append(piece)
            return piece.take(odd_lines)

        return piece and replace(piece, take=take)

    def take_and_watch(quick, offer):
        return real_take(quick, lambda share, spare: watched(offer(share, spare)))

    patch.setattr(Quick, "take", take_and_watch if duckdb else lambda quick, offer: None)
    return taken


def verdict(source, **options):
    """The exact sums, or the refusal."""
    try:
        return sums(source, **options)
    except Refusal as refusal:
        if not isinstance(source, str | Path):
            return str(refusal)
        return str(refusal).replace("standard input" if source == "-" else str(source), "FILE")


def both_ways(monkeypatch, source, content=b"", **options):
    """The verdict of Python alone, the verdict with DuckDB, and the pieces that DuckDB took. "-" reads `content`."""
    verdicts = []
    for duckdb in (False, True):
        with monkeypatch.context() as patch:
            taken = shrink(patch, duckdb=duckdb)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
            verdicts.append(verdict(source, **options))
    return *verdicts, taken
