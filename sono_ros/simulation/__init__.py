"""Simulated B-mode: probes, tissue and the scanner's screen."""
