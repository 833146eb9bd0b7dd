"""Needle-tip tracking with MrTrack. Start at `tracker.py`."""
