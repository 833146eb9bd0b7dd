"""From pixels to metres, and on to the probe's carrier. Start at `model.py`."""
