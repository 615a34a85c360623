"""The mechanism, and why it is private. Read mechanism.py first, then grid.py and sampler.py.

Nothing here reads a file, runs SQL or knows of the ledger: exact sums come in, and only noisy means go out.
"""
