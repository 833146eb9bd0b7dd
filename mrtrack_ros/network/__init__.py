"""The MrTrack network. It holds no per-video state. Start at `model.py`."""
