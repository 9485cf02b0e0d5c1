"""What forecasts and learns. Nothing here speaks to a forum."""
