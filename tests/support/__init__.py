"""What the tests and the benchmarks share, with a module for each job."""
