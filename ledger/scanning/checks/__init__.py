"""The checks that a table's rows are people, and the verdict on a scan. A check can only refuse a table."""
