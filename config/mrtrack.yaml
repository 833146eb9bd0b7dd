# The defaults. Copy this file, and pass it as params_file:= or --params-file.
# docs/interfaces.md explains each parameter. ROS cannot read an empty list, hence the comments.
/**/mrtrack:
  ros__parameters:
    model: ""
    calibration: ""
    mm_per_px: 0.0
    # roi: [300, 100, 1320, 900]
    # video_delay: 0.22
    pose_frame: ""
    device: auto
    threads: 1
    image_transport: raw
    autostart: true
    # initial_tip: [640.0, 360.0]
    auto_start: true
    min_confidence: 0.8
    coast_time: 1.0
    needle_gate: 0.008
