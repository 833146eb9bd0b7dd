"""The solvers behind `sono calibrate`. Lengths here are in mm."""
