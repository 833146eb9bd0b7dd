format: 1
kind: mrtrack
sha256: dc53572be7b3a69471a6ead90c2d66a3d27ca3a3434eab9f569169962eb2ee88
architecture:
  search_px: 96
  template_px: 48
  motion: true
  stem:
  - 16
  - 32
  - 48
  vit_width: 64
  vit_depth: 2
  vit_heads: 2
  channels: 48
  states: 2
  registers: 3
  bank_length: 300
  finder: 48
  memory: mamba
  released: false
training:
  schedule:
    steps: 2500
    optimiser: muon
    learning_rate: 0.0012
    weight_decay: 0.05
    decay: linear
    decay_from: 0.1
    seed: 4
  real_share: 0.5
  sequences: 8
  frames: 4
  rd_weight: 0.01
  pretrained: null
  tissue_stills: 277
  clips: []
  started_from:
    sha256: 127d9d9feedd40859a5a469f06008433b42bab9e58fd1f13d04bb4e754037279
    training:
      schedule:
        steps: 10000
        optimiser: muon
        learning_rate: 0.003
        weight_decay: 0.05
        decay: linear
        decay_from: 0.3
        seed: 3
      sequences: 8
      frames: 4
      rd_weight: 0.01
      pretrained: null
      tissue_stills: 277
      started_from:
        sha256: e84d2d4448d7da333f6dfd6d4ddf176318cbd91f132bdfc11b4dab7de5b6882d
        training: {}
      processes: 1
  processes: 1
scores:
  data: simulated validation seeds
  frames: 1668
  auc_%: 85.5587
  p_%: 98.4324
  err_px: 3.3353
  sd_px: 10.2872
  err_mm: 0.6385
  sd_mm: 1.6011
  tracking_%: 91.7492
  wrong_%: 0.1435
  found_%: 100.0
  recovery: 1.0
  recovery_p90: 3.4
  angle_deg: 1.5319
  ellipse_%: 99.2826
