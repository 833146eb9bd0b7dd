"""The detector and the U-Net. They hold no per-video state."""
