"""Plumbing: safe writing, CSV tables, printed reports, progress and background threads."""
