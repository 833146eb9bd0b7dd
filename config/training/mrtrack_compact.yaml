# MrTrack sized for one CPU core. The shipped model has this architecture.
architecture:
  search_px: 96
  template_px: 48
  motion: true
  stem: [16, 32, 48]
  vit_width: 64
  vit_depth: 2
  vit_heads: 2
  channels: 48
  states: 2
  registers: 3
  bank_length: 300
  finder: 48
schedule:
  steps: 12000
  optimiser: muon
  learning_rate: 0.004
  weight_decay: 0.05
  decay: linear
  decay_from: 0.3
sequences: 8
frames: 4
rd_weight: 0.01
