"""What is known about an item at the moment of its forecast, as numbers.

Each module holds one group of features. `community.py` lists the groups that serve posts and comments.
"""
