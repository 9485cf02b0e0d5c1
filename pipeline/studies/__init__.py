"""Five published methods for understanding a community. Each returns a `result.Result`.

Only the studies of tables (`votes`, `table_classifier`) import polars, which is an optional extra.
"""
