"""Tools on top of the nodes: the `sono` command, the player and the demo."""
