import sys
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "uw_perception"
NODES = ["pipeline_node", "enhancer_node", "detector_node", "keypoint_node", "matcher_node", "replay_node"]
MANIFEST = ElementTree.parse(Path(__file__).resolve().with_name("package.xml"))

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={
        NAME: ["py.typed", "weights/*.onnx", "weights/*.safetensors", "weights/*.json", "ros/*.xml", "*/templates/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
        # colcon puts the executables here by setup.cfg, which pip ignores, so a wheel brings forwarding scripts.
        (f"lib/{NAME}", [f"resource/{node}" for node in NODES if "bdist_wheel" in sys.argv]),
    ],
    # The rest are kept out of requirements.txt, since on a vehicle they would replace its OpenCV and NumPy.
    install_requires=Path(__file__).resolve().with_name("requirements.txt").read_text().splitlines()
    + ["opencv-python-headless>=4.5.4", "onnxruntime>=1.17"]
    + [f"{name}; platform_machine == 'x86_64' and sys_platform == 'linux'" for name in ("openvino>=2025.4", "onnx")],
    extras_require={
        "ros": ["ros-rclpy[fastrtps]", "ros-sensor-msgs", "ros-diagnostic-msgs", "ros-std-srvs"],
        "colmap": ["pycolmap>=3.13"],
        "cuda": ["torch>=2.5", "timm", "safetensors"],
        "tensorrt": ["onnx", "cuda-bindings"],
        "train": [
            "torch>=2.5",
            "torchvision",
            "timm",
            "safetensors",
            "onnx",
            "tensorboard",
            "scikit-image",
            "pycocotools",
        ],
        "lint": ["ruff", "mypy", "types-PyYAML", "types-tqdm", "types-psutil"],
        "test": ["pytest<9.1", "hypothesis"],
    },
    entry_points={
        "console_scripts": [f"uw-perception = {NAME}.cli:main"]
        + [f"{node} = {NAME}.ros.executables:{node}" for node in NODES]
    },
)
