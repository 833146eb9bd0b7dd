"""A cartilage's mask, from its box."""
