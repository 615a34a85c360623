"""All SQL on the ledger."""
