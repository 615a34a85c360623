"""Scheduled batches: each job and period exactly once, with the ledger as the only state."""
