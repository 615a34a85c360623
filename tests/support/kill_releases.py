"""Runs releases in forked processes, and kills each with SIGKILL at a seeded point. Prints what each one showed."""

import json
import os
import random
import signal
import sys
import time
import traceback

import psycopg  # noqa: F401

import ledger.api  # Loaded before the fork, so that the kills land in the release and not in Python's start-up.
from ledger.cli import run


def child(arguments, output, last_line):
    """Dies as it reaches its `last_line`th line in the package."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if not frame.f_code.co_filename.startswith(os.path.dirname(ledger.__file__)):
            return None
        lines += event == "line"
        if lines == last_line:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    try:
        os.dup2(output, 1)
        sys.settrace(trace if last_line else None)
        run(arguments)
        os.write(output, f"\0{lines}".encode())
    except BaseException:
        traceback.print_exc()
    os._exit(0)


def attempt(arguments, last_line=None, seconds=None):
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        child(arguments, writing, last_line)
    os.close(writing)
    if seconds is not None:  # This can land inside the database's own commit, where no line of ours runs.
        time.sleep(seconds)
        os.kill(pid, signal.SIGKILL)
    with open(reading) as pipe:
        shown, _, lines = pipe.read().partition("\0")
    return shown, int(lines or 0), os.WIFSIGNALED(os.waitpid(pid, 0)[1])


def main(kills, *arguments):
    seeded = random.Random(4)
    shown, lines, _ = attempt([*arguments, "--key", "measure-lines"], last_line=10**9)
    print(json.dumps({"key": "measure-lines", "shown": shown, "killed": False}), flush=True)
    began = time.monotonic()
    attempt([*arguments, "--key", "measure-time"])
    seconds, done = time.monotonic() - began, 0
    for number in range(10 * int(kills)):
        point = (
            {"seconds": seeded.uniform(0, seconds)}
            if number % 2
            else {"last_line": lines - int(lines * seeded.random() ** 2)}
        )
        shown, _, killed = attempt([*arguments, "--key", f"k{number}"], **point)
        print(json.dumps({"key": f"k{number}", "shown": shown, "killed": killed}), flush=True)
        if (done := done + killed) == int(kills):
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
