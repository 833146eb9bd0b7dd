"""What both perception nodes share: frames, calibration, models, recordings and the base node."""
