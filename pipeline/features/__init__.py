"""Features: what is known about an item at the moment of its forecast, as numbers.

`groups/` holds those of posts and comments, and `readings.py` those of early readings. `community.py` lists
the groups, and runs them for one community.
"""
