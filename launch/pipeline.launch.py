"""The four nodes, in one process or in four, on a camera or on a recording. `--show-args` lists the arguments."""

import dataclasses
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uw_perception.errors import InputError
from uw_perception.io.topics import camera_info_topic
from uw_perception.ros.executables import REFUSED
from uw_perception.schema import convert
from uw_perception.settings import NodeSettings

SEPARATE = ("matcher_node", "keypoint_node", "detector_node", "enhancer_node")
RESTART_DELAY_S = 1.0
ARGUMENTS = {
    "image_topic": ("image_raw", "The camera's images"),
    "camera_info_topic": ("", "Its calibration; empty means camera_info beside the images"),
    "right_image_topic": ("", "A right camera's images; naming it turns stereo on"),
    "right_camera_info_topic": ("", "Its calibration; empty means camera_info beside the images"),
    "namespace": ("", "Namespace of the nodes and of their topics"),
    "params_file": ("", "ROS parameter file; arguments given here override it"),
    "use_sim_time": ("false", "Take the time from /clock"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
    "separate_processes": ("false", "One process for each node, joined by topics"),
    "bag": ("", "A bag, video or folder to replay, or `builtin`; the launch ends when it does"),
    "bag_topic": ("", "Its image topic, if it has several"),
    "bag_right_topic": ("", "Its right camera's topic; naming it turns stereo on"),
    "loop": ("false", "Replay again and again"),
}


def generate_launch_description() -> LaunchDescription:
    settings = {
        field.name: ("", f"{field.metadata['about']} (if empty: {field.default!r})")
        for field in dataclasses.fields(NodeSettings)
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in (ARGUMENTS | settings).items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    chosen: dict[str, Any] = {name: given[name] for name in vars(NodeSettings()) if given[name]}
    checked = NodeSettings(**chosen)
    chosen = {name: text if name == "classes" else getattr(checked, name) for name, text in chosen.items()}
    if given["right_image_topic"] or given["bag_right_topic"]:
        chosen["stereo"] = True
    if given["bag"]:
        chosen["compressed"] = False  # the replay decodes
    clock = {"use_sim_time": convert("use_sim_time", given["use_sim_time"], bool)}
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    if files and not files[0].is_file():
        raise InputError(f"params_file {files[0]} does not exist")

    remappings = []
    for side, prefix in (("", ""), ("right/", "right_")):
        if image := given[f"{prefix}image_topic"]:
            info = given[f"{prefix}camera_info_topic"] or camera_info_topic(image)
            remappings += [(f"{side}image_raw", image), (f"{side}camera_info", info)]
    common = {
        "package": "uw_perception",
        "namespace": given["namespace"] or None,
        "remappings": remappings,
        "ros_arguments": ["--log-level", given["log_level"]],
        "output": "screen",
    }
    separate = convert("separate_processes", given["separate_processes"], bool)
    nodes = [
        _restarting(executable=name, parameters=[*files, _typed(chosen | clock)], **common)
        for name in (SEPARATE if separate else ["pipeline_node"])
    ]
    if given["bag"]:
        replay = {"source": given["bag"], "topic": given["bag_topic"], "right_topic": given["bag_right_topic"]}
        replay |= {"loop": given["loop"], "frame_rate_hz": checked.frame_rate_hz, **clock}
        nodes.append(Node(executable="replay_node", parameters=[_typed(replay)], on_exit=_finish, **common))
    return nodes


def _typed(values: dict[str, Any]) -> dict[str, ParameterValue]:
    """Left to itself, launch would read a folder named 2024 as a number."""
    return {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}


def _restarting(**arguments: Any) -> Node:
    """Unlike `respawn`, this gives up on a node that refuses its settings."""

    def restart(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown or event.returncode == REFUSED:
            return _finish(event, context)
        return [TimerAction(period=RESTART_DELAY_S, actions=[_restarting(**arguments)])]

    return Node(on_exit=restart, **arguments)


def _finish(event: Any, context: LaunchContext) -> list[Action]:
    if event.returncode and not context.is_shutdown:
        raise InputError(f"{event.process_name} could not start; its own message is above")
    return [] if context.is_shutdown else [Shutdown(reason="the replay has ended")]
