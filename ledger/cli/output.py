"""Printing for the command line. Results go to stdout; errors and progress go to stderr."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledger.errors import LedgerError
from ledger.render.shared.files import write_atomically
from ledger.render.shared.terminal import safe

if TYPE_CHECKING:
    from ledger.accounting.release import Progress

# The exit code of a check that ran and found a problem.
FOUND_SOMETHING = 3
# Where a command's context keeps the ledger that it has opened.
STORE = "ledger.store"


def recorded() -> int | None:
    """Return the id of the last entry that this command has written to the ledger, or None."""
    store = click.get_current_context().meta.get(STORE)
    return store.last_written() if store else None


def complain(message: str, prefix: str = "Error: ") -> None:
    """Print a message to stderr, with control characters escaped. A failure to print is ignored."""
    with suppress(OSError):
        click.echo(prefix + "\n".join(map(safe, message.split("\n"))), err=True)


def show(lines: Iterable[str]) -> None:
    """Print lines to stdout. The caller must already have escaped any control characters in them.

    A closed pipe, as with `| head`, is not an error, unless this command has recorded an entry that the user would then
    not see. Any other failure to print is an error.
    """
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        if id := recorded():
            raise LedgerError(
                f"Entry {id} is recorded, but could not be printed. See it with dp-ledger audit show {id}."
            ) from None
        if not isinstance(error, BrokenPipeError):
            raise LedgerError(f"Cannot write the output: {error.strerror}.") from None


def write_page(path: Path, page: str) -> None:
    """Write a page to a file, whole or not at all. Raise a LedgerError if it cannot be written."""
    if path.suffix.lower() == ".xlsx":
        raise LedgerError(f"{path} is named as a workbook, but this writes a page. table and compare have --xlsx.")
    try:
        write_atomically(path, [page])
    except OSError as error:
        raise LedgerError(f"Cannot write {path}: {error.strerror}.") from None


class Activity:
    """The state of a terminal's progress line: `words` says what is being done, and `progress` how far it has come.

    Whoever writes to the terminal holds `lock`, since another thread draws the line.
    """

    def __init__(self, words: str) -> None:
        self.words = words
        self.progress: Progress | None = None
        self.lock = threading.Lock()

    def watch(self, words: str | None = None) -> "Progress":
        """Return a new progress tracker, for a data source that is about to be read. `words` replaces the label."""
        from ledger.accounting.release import Progress

        self.words = words or self.words
        self.progress = Progress()
        return self.progress

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Erase the progress line, and keep it from being redrawn while the `with` block prints something else."""
        with self.lock:
            if sys.stderr.isatty():
                click.echo("\r\x1b[K", err=True, nl=False)
            yield


@contextmanager
def working(words: str) -> Iterator[Activity]:
    """Show a spinner labelled `words` while the `with` block runs, and yield the Activity that controls it.

    The spinner appears only on a terminal, and only once the work has taken a second.
    """
    activity, ended = Activity(words), threading.Event()

    def draw() -> None:
        """Wait a second, then redraw the progress line five times a second until the work ends, and then erase it."""
        if ended.wait(1):
            return
        for spinner in cycle("|/-\\"):
            share = None
            with suppress(Exception):  # The source may close at any moment.
                share = activity.progress.share_done() if activity.progress else None
            with activity.lock:
                percent = "" if share is None else f" {share:.0%}"
                click.echo(f"\r{spinner} {safe(activity.words)[:68]}{percent}\x1b[K", err=True, nl=False)
            if ended.wait(0.2):
                with activity.paused():
                    return

    thread = threading.Thread(target=draw, daemon=True)
    if sys.stderr.isatty():
        thread.start()
    try:
        yield activity
    finally:
        ended.set()
        if thread.is_alive():
            thread.join()
