"""Scoring masks, numbers and sites."""
