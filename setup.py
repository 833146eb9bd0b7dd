from pathlib import Path

from setuptools import find_packages, setup

NAME = "sono_ros"


def shared(*folders):
    files = [f for folder in folders for f in sorted(Path(folder).rglob("*.*")) if f.is_file()]
    return [(f"share/{NAME}/{f.parent}", [str(f)]) for f in files if f.suffix != ".pyc"]


def ros_wheels(rclpy):
    """A third party's builds of ROS 2, for a machine that has none. Never mix them with one."""
    messages = ("std", "sensor", "geometry", "diagnostic", "visualization")
    return [f"ros-rclpy[fastrtps]=={rclpy}", "ros-std-srvs", *(f"ros-{m}-msgs" for m in messages)]


setup(
    name=NAME,
    version="0.1.0",
    description="Real-time ROS 2 perception for ultrasound robots",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["*_ros", "*_ros.*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared("config", "launch", "models"),
    ],
    install_requires=[
        "accelerate",
        "av",
        "backports.zstd; python_version < '3.14'",
        "lz4",
        "matplotlib",
        "numpy",
        "onnx",
        "onnxruntime",
        "onnxscript",
        "opencv-python-headless",
        "pillow",
        "psutil",
        "pycocotools",
        "pydantic>=2",
        "pyyaml",
        "rich",
        "rosbags>=0.11",
        "safetensors",
        "scipy",
        "simplejpeg",
        "timm",
        "torch>=2.9",
        "tqdm",
        "transformers>=5",
        "typer>=0.19",
        "ultralytics-opencv-headless>=8.4",
    ],
    extras_require={
        "jazzy": ros_wheels("7.1.6"),
        "kilted": ros_wheels("9.1.2"),
        "cuda": ["mamba-ssm"],
        "dev": ["colcon-common-extensions", "import-linter", "mypy", "ruff", "types-PyYAML"],
        "test": ["pyigtl", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "mrtrack = mrtrack_ros.cli:main",
            "mrtrack_node = mrtrack_ros.ros.node:main",
            "trachea = trachea_ros.cli:main",
            "trachea_node = trachea_ros.ros.node:main",
            "microntracker_node = rig_ros.ros.microntracker:main",
            "sono = rig_ros.cli:main",
        ],
        "sono_ros.bench": [
            "mrtrack = rig_ros.bench.needle:run",
            "trachea = rig_ros.bench.trachea:run",
        ],
    },
    zip_safe=False,
)
