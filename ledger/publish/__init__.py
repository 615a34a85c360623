"""What `table` and `compare` give: references, results and recipes, and their wording, layout and charts.

The arithmetic beneath them is in derived/.
"""
