"""Masks and order of the tracheal cartilages. Start at `tracker.py`."""
