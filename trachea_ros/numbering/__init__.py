"""From the detections of many frames to cartilages with numbers. Start at `identities.py`."""
