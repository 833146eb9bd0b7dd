# The paper's detector. For another detector, copy it and name yolov10n or yolo11n.
architecture:
  detector: yolov8n
  width_px: 192
  height_px: 128
  unet_width: 8
schedule:
  steps: 4500
  optimiser: muon
  learning_rate: 0.003
  weight_decay: 0.05
  decay: linear
  decay_from: 0.3
pictures: 16
