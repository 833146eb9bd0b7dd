"""The `trachea` node."""
