"""The private core: cells become grid steps, steps become exact sums, and only noisy means leave.

Start at answer.py, which holds the privacy argument.
"""
