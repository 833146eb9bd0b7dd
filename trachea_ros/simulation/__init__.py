"""Simulated sweeps along a neck. Start at `sweep.py`."""
