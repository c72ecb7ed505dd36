"""The Fast DDS profile without which camera-sized messages are slow or lost."""

import os
from importlib import metadata
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # from Kilted on, and before
HUMBLE, KILTED = 3, 9  # rclpy's major version in each
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
CAMERA_ADVICE = (
    "Fast DDS's defaults lose large best-effort messages at the publisher: make the camera reliable, or start it with "
    f"{VARIABLES[0]} (before Kilted, {VARIABLES[1]}) set to {PROFILE}."
)


def use_image_profile() -> None:
    """Unless the user has a profile of their own."""
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get(RANGE) in ("LOCALHOST", "OFF")
    if not any(os.environ.get(name) for name in VARIABLES) and not any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        os.environ[VARIABLES[_rclpy_major() < KILTED]] = str(PROFILE.with_stem("fastdds_local") if local else PROFILE)


def stay_on_this_host() -> None:
    os.environ[RANGE] = "LOCALHOST"
    if _rclpy_major() <= HUMBLE:
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def _rclpy_major() -> int:
    return next((int(found.version.split(".")[0]) for found in metadata.distributions(name="rclpy")), 0)
