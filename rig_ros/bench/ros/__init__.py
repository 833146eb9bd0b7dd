"""The part of a benchmark that needs ROS."""
