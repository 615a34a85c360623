"""The blocks, words and templates that every output is made of."""
