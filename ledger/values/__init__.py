"""Plain values that every layer uses: exact numbers, names, times, units, paths and URLs."""
