"""What the launch files start, as plain data, and the checks of `sono doctor`."""
