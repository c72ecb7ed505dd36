"""A rendered dive as a ROS 2 bag, with calibration and true poses."""

from pathlib import Path

from scipy.spatial.transform import Rotation
from tqdm import tqdm

from ..errors import InputError
from ..io.bag_writer import BagWriter
from ..io.sources import dive_frames
from .dive import Dive


def write_dive(dive: Dive, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already; choose another --out")
    with BagWriter(path) as bag:
        make = bag.messages
        for index, frame in enumerate(tqdm(dive_frames(dive), total=dive.frames, unit="frame", mininterval=0.5)):
            camera, header = dive.camera(index), make.header(frame.stamp_ns, frame.frame_id)
            pose = make.pose(camera.position, Rotation.from_matrix(camera.rotation).as_quat())
            stamped = make.make("geometry_msgs/PoseStamped", header=make.header(frame.stamp_ns, "world"), pose=pose)
            bag.write("/camera/camera_info", frame.stamp_ns, make.camera_info(header, dive.calibration))
            bag.write("/camera/image_raw", frame.stamp_ns, make.image(header, frame.read()))
            bag.write("/camera/pose", frame.stamp_ns, stamped)
