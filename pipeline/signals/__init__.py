"""The signals that raise alerts, their history, and the thresholds that follow from it."""
