"""Bags, videos and image folders, read alike. Start at `inputs.py`."""
