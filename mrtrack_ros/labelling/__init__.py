"""Tip labels, from the rig's poses or from a CSV file."""
