"""The base node and its plumbing. Importing a module here needs ROS 2."""
