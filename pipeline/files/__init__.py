"""The one place that reads users' files.

A file goes through `sources` (opening it), `rows` (its format), `layout` (its columns), `entries` (ids and
threads), `hindsight` and `quality` (what must not be learned) and `store` (sorting). `history` runs them all.
The studies read through `texts` and `tables`.
"""
