"""The server. It reads no raw data and runs no release."""
