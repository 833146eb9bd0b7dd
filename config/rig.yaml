# An example for bringup.launch.py and sono doctor. Paths are relative to this file.
format: 1
scanner:
  device: /dev/video0        # or an existing topic, as `topic: /us/image`
  size: [1920, 1080]
  # roi: [300, 100, 1320, 900]
# calibration: calibration.yaml
# arm:
#   mode: real               # real also needs robot_ip:= ; mock; or running
#   kinematics_params_file: ur5e_kinematics.yaml
#   tcp_offset: [0, 0, 0, 0, 0, 0]   # as on the pendant: m, and a rotation vector in rad
# tracker:
#   host: tracker-pc
nodes:
  mrtrack:
  # trachea:
  #   site: T2-T3
