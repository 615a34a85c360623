import os
import sys

from benchmarks import accuracy, auditing, batches, beside_peers, engines, reading, searching, tables, versions
from benchmarks.measure import WORK

SECTIONS = {
    "accuracy": accuracy.run,
    "tables": tables.run,
    "pages": tables.pages,
    "themes": tables.themes_only,
    "scores": tables.scores_and_labels,
    "sources": tables.sources,
    "peers": beside_peers.run,
    "reading": reading.run,
    "writes": auditing.writes,
    "auditing": auditing.run,
    "affecting": auditing.affecting,
    "rosters": auditing.rosters,
    "searching": searching.run,
    "batches": batches.run,
    "engines": engines.run,
    "versions": versions.run,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= SECTIONS.keys():
        sys.exit(f"The sections are: {', '.join(SECTIONS)}")
    # An installed program has its bytecode. Without it, each command would spend much of its time on compiling.
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(WORK / "bytecode"))
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
