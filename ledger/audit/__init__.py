"""Searches a ledger's entries, checks and exports its hash chain, and signs and reads checkpoints and proofs.

It also upgrades a ledger, since that starts with a check. Judging the files that someone holds is the job of verify/.
"""
