"""Simulated aspirations. Start at `scene.py`."""
