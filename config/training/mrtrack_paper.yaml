# The paper's network and recipe: 350 epochs of 7,619 samples at batch 32 are 83,333 steps,
# and the rate drops tenfold after epoch 200. Four processes, as in the paper, make that batch.
architecture:
  search_px: 384
  template_px: 192
  motion: false
  stem: []
  vit_width: 768
  vit_depth: 12
  vit_heads: 12
  channels: 256
  states: 16
  registers: 8
  bank_length: 300
  finder: 48
schedule:
  steps: 83333
  optimiser: adamw
  learning_rate: 0.0005
  weight_decay: 0.0001
  decay: step
  decay_from: 0.5714
sequences: 2
frames: 4
rd_weight: 0.01
pretrained: vit_base_patch16_224.augreg_in21k
