# The defaults. Copy this file, and pass it as params_file:= or --params-file.
# docs/interfaces.md explains each parameter. ROS cannot read an empty list, hence the comments.
/**/trachea:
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
    site: T2-T3
    cranial_side: auto
    # initial_cricoid: [120, 210]
    ordering: tracked
    segmenter: sam2
    sam2_model: facebook/sam2.1-hiera-tiny
    sam2_size: 192
    sam2_memory: false
    key_frame_lag: 0.45
