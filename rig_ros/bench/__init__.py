"""Speed as users meet it: commands and nodes are run as processes. Start at `suite.py`."""
