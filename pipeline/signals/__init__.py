"""What moderators are warned of, how such warnings have fared, and the thresholds that follow from that."""
