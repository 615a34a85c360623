"""Judges the receipts, checkpoints, proofs and published files that someone holds, each with a verdict of its own.

`findings.check` is the entry point, for `audit verify`, `Ledger.verify_files` and the verify page. The checks of the
hash chain and of signatures are in audit/, and published tables are made again by publish/.
"""
