import sys

from benchmarks import accuracy, auditing, batches, beside_peers, engines, reading, searching, tables

SECTIONS = {
    "accuracy": accuracy.run,
    "tables": tables.run,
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
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= SECTIONS.keys():
        sys.exit(f"The sections are: {', '.join(SECTIONS)}")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
