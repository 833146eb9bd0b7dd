# Fine-tunes the shipped model, or the one named by --start-from.
schedule:
  steps: 900
  optimiser: muon
  learning_rate: 0.002
  weight_decay: 0.05
  decay: linear
  decay_from: 0.2
real_share: 0.6
pictures: 16
