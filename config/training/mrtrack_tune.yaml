# Fine-tunes the shipped model, or the one named by --start-from.
schedule:
  steps: 1000
  optimiser: muon
  learning_rate: 0.0007
  weight_decay: 0.05
  decay: linear
  decay_from: 0.1
real_share: 0.4
sequences: 8
frames: 4
rd_weight: 0.01
