"""Turns a table into exact sums, or refuses it."""
