"""What forecasts and learns. Nothing here knows Reddit's API or HTTP."""
