"""The ledger's data model: requests, scenarios, entries and the rules for entries. This package does no I/O."""
