"""The server: a thin layer over Ledger. It reads no raw data and runs no release."""
