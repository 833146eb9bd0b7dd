"""What the networks are shown: the search window, the overview and their motion cues."""
