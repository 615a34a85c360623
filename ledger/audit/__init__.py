"""What auditors do: record releases made elsewhere, report, and verify."""
