"""What is decided from the networks' readings: following, finding and the heading."""
