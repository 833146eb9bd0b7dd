"""One frame: its pixels, its ultrasound area, and whether it may give a result."""
