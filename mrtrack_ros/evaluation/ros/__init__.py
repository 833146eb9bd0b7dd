"""The peer of the live node."""
