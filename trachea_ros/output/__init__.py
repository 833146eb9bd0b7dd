"""The tables, masks and overlay that show a tracker's estimates."""
