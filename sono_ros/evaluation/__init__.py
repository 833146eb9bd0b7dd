"""What both evaluations share: thresholds, timing and the HTML report."""
