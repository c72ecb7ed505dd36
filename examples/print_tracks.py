import rclpy
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import read_points

rclpy.init()
node = rclpy.create_node("print_tracks")
node.create_subscription(
    PointCloud2, "tracks", lambda cloud: print(read_points(cloud, ["id", "age", "x", "y"])[:3]), 10
)
rclpy.spin(node)
