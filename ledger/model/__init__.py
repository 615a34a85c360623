"""What the ledger is about: requests, scenarios, entries and the rules for entries. It does no I/O."""
