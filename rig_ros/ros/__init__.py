"""The parts of the rig tools that need ROS 2."""
