"""Five published methods for understanding a community. Each returns a `result.Result`."""
