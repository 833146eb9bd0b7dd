format: 1
kind: trachea
sha256: e5cb9f153ae3cfed168d2f1ad30dbd902bdc2e7397590c57189e7da514974035
architecture:
  detector: yolov8n
  width_px: 192
  height_px: 128
  unet_width: 8
training:
  schedule:
    steps: 4500
    optimiser: muon
    learning_rate: 0.003
    weight_decay: 0.05
    decay: linear
    decay_from: 0.3
    seed: 0
  pictures: 16
  tissue_stills: 277
  started_from: null
  processes: 1
