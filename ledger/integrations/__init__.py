"""Record what other privacy libraries spend. Neither library is a dependency: each module needs its own."""
