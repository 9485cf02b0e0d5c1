"""What is known about an item at the moment of its forecast, as numbers.

`groups/` holds the features of posts and comments, and `momentum.py` those of early readings.
"""
