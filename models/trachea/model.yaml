format: 1
kind: trachea
sha256: b080860a16f0d60bf1dceb447de76763f4819a167d71eeeeaebdd6d722d375f1
architecture:
  detector: yolov8slim
  width_px: 256
  height_px: 192
  unet_width: 8
  air_line: true
training:
  schedule:
    steps: 8000
    optimiser: muon
    learning_rate: 0.003
    weight_decay: 0.05
    decay: linear
    decay_from: 0.3
    seed: 3
  real_share: 0.5
  pictures: 16
  hybrid: true
  tissue_stills: 343
  clips: []
  started_from:
    sha256: 9bc9ace172c80616c49b4190d25baef3619d70071e764054ed12ee8eef6ed62a
    training:
      schedule:
        steps: 4500
        optimiser: muon
        learning_rate: 0.002
        weight_decay: 0.05
        decay: linear
        decay_from: 0.3
        seed: 2
      real_share: 0.5
      pictures: 16
      hybrid: true
      tissue_stills: 343
      clips: []
      started_from:
        sha256: 10bc78ce9544d674a091a1394615639ada263f07d4810fc1d5f0db2b238ee03c
        training:
          schedule:
            steps: 7000
            optimiser: muon
            learning_rate: 0.003
            weight_decay: 0.05
            decay: linear
            decay_from: 0.3
            seed: 1
          real_share: 0.5
          pictures: 16
          hybrid: true
          tissue_stills: 343
          clips: []
          started_from:
            sha256: 6d0c4194432c72850fec64d19465ddc1a11264f85406a284740ec7035c854f9d
            training:
              schedule:
                steps: 2000
                optimiser: muon
                learning_rate: 0.004
                weight_decay: 0.05
                decay: linear
                decay_from: 0.3
                seed: 0
              real_share: 0.5
              pictures: 16
              hybrid: true
              tissue_stills: 343
              clips: []
              started_from: null
              processes: 1
          processes: 1
      processes: 1
  processes: 1
scores:
  data: simulated validation seeds, with the U-Net
  frames: 922
  dice: 0.9214
  dice_TC: 0.5524
  dice_CR: 0.9383
  dice_cartilage: 0.9225
  wrong_%: 0.0
  numbered_%: 45.5069
  sites: 63
  sites_aside: 0
  site_along_mm: 0.0672
  site_depth_mm: 0.0326
  site_worst_mm: 0.296
