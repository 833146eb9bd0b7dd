"""Training MrTrack on simulated sequences."""
