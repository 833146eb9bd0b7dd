"""Scoring the tracker on labelled and simulated clips."""
