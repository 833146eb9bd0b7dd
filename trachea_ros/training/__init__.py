"""Training the detector and the U-Net on simulated views."""
