"""The CSV file and the overlay that show a tracker's estimates."""
