"""Trained models: fitting them, choosing which one serves, and turning their outputs into forecasts."""
