"""The `mrtrack` node."""
