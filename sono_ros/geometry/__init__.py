"""Rigid transforms, and poses over time."""
