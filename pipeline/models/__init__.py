"""Turning features into forecasts: the model, its training, and the record of its versions."""
