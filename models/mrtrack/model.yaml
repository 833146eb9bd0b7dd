format: 1
kind: mrtrack
sha256: 0e1a026609d61c5b09160cea9895e1fba5e8d85a02bab3f598fcb33343d76801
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
training:
  schedule:
    steps: 4000
    optimiser: muon
    learning_rate: 0.002
    weight_decay: 0.05
    decay: linear
    decay_from: 0.3
    seed: 1
  sequences: 8
  frames: 4
  rd_weight: 0.01
  pretrained: null
  tissue_stills: 277
  started_from:
    sha256: 97dc3c9c9cfe0e25bd001c0ca851cdc116c2e52b7b896d0e1f28896982e9ef3f
    training:
      schedule:
        steps: 12000
        optimiser: muon
        learning_rate: 0.004
        weight_decay: 0.05
        decay: linear
        decay_from: 0.3
        seed: 0
      sequences: 8
      frames: 4
      rd_weight: 0.01
      pretrained: null
      tissue_stills: 277
  processes: 1
