"""Thin ROS 2 nodes around the stages: the only folder that imports rclpy."""
