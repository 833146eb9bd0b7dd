"""What both perception nodes share: frames, calibration, models, recordings and the base node."""

import os

# Without these, the libraries report to their makers. Each reads its own as it is first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", YOLO_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ.setdefault("YOLO_VERBOSE", "0")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
