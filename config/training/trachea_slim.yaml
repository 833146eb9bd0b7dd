# The shipped model's recipe.
architecture:
  detector: yolov8slim
  width_px: 256
  height_px: 192
  unet_width: 8
schedule:
  steps: 2500
  optimiser: muon
  learning_rate: 0.004
  weight_decay: 0.05
  decay: linear
  decay_from: 0.3
pictures: 16
