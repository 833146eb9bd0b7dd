# The shipped model's architecture, and as many steps as its four stages took together.
architecture:
  detector: yolov8slim
  width_px: 256
  height_px: 192
  unet_width: 8
  air_line: true
schedule:
  steps: 21500
  optimiser: muon
  learning_rate: 0.003
  weight_decay: 0.05
  decay: linear
  decay_from: 0.3
pictures: 16
