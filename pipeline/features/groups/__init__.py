"""The groups of features. To add one, subclass `FeatureGroup` and list it in `features.community`.

One that learns weights is listed in `features.online` instead.
"""
