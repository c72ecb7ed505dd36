"""The Fast DDS profile without which camera-sized messages are slow or lost."""

import os
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")  # from Kilted on, and before
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
CAMERA_ADVICE = (
    "Fast DDS's defaults lose large best-effort messages at the publisher: make the camera reliable, or start it with "
    f"{' and '.join(VARIABLES)} set to {PROFILE}."
)


def use_image_profile() -> None:
    """Unless the user has a profile of their own."""
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get(RANGE) in ("LOCALHOST", "OFF")
    if not any(os.environ.get(name) for name in VARIABLES) and not any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        os.environ.update(dict.fromkeys(VARIABLES, str(PROFILE.with_stem("fastdds_local") if local else PROFILE)))


def stay_on_this_host() -> None:
    os.environ[RANGE] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
