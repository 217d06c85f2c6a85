"""Installs with pip, with or without ROS 2, and as an ament_python package with colcon."""

from glob import glob

from setuptools import Distribution, find_namespace_packages, setup

NAME = "plexa_space"
ROS_WHEELS = [
    "ros-rclpy[fastrtps]~=7.1.6",
    *(f"ros-{name}~=5.3.6" for name in ("std-srvs", "std-msgs", "diagnostic-msgs", "geometry-msgs")),
    *(f"ros-{name}~=5.3.6" for name in ("nav-msgs", "sensor-msgs", "trajectory-msgs")),
]
FEATURES = {
    "sim": ["imageio-ffmpeg", "mujoco>=3.5", "pillow>=10.1"],
    "postgres": ["psycopg[binary]>=3.1"],
    "anthropic": ["anthropic"],
    "dashboard": ["nicegui>=3", "prometheus-client"],
    "mcp": ["mcp>=2"],
    "bags": ["rosbags"],
    "plot": ["matplotlib"],
}


class WithDataFiles(Distribution):
    """Has an editable install include `data_files`, by which `ros2 launch` finds the package.

    setuptools leaves them out unless the distribution has a method of this name.
    """

    has_data = Distribution.has_data_files


setup(
    distclass=WithDataFiles,
    name=NAME,
    version="0.1.0",
    description="An LLM teaches, the robot remembers: few brain calls, within an error budget, on ROS 2",
    license="MIT",
    python_requires=">=3.10",
    packages=[
        *find_namespace_packages(include=["scp_body*", "plexa_space*"], exclude=["*.__pycache__"]),
        "plexa_space.config",
    ],
    package_dir={"plexa_space.config": "config"},
    package_data={"": ["*.*"]},
    exclude_package_data={"": ["*.db", "*.db-*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
    ],
    install_requires=[
        "aiohttp>=3.9",
        "boto3",
        "genai-prices; python_version >= '3.11'",
        "httpx",
        "numpy>=1.21",
        "ollama>=0.5",
        "openai",
        "pydantic>=2.8",
        "rich",
        "ruamel.yaml>=0.18",
        "scikit-learn>=1.1",
        "scipy>=1.8",
        "sqlite-utils>=3.36",
        "typer>=0.12",
    ],
    extras_require={
        **FEATURES,
        # ROS 2 itself, for a machine that has no ROS distribution. So it is no part of "all".
        "ros": ROS_WHEELS,
        "all": [requirement for requirements in FEATURES.values() for requirement in requirements],
        "dev": [
            "catkin-pkg",
            "huggingface-hub",
            "hypothesis",
            "import-linter",
            "jsonschema",
            "mypy",
            "playwright",
            "psutil",
            "pytest",
            "pyyaml",
            "ruff",
            "setuptools",
            "websockets>=15",
        ],
    },
    entry_points={
        "console_scripts": [
            "plexa = plexa_space.cli:main",
            "plexa_plan = plexa_space.ros.plan:main",
            "plexa_dashboard = plexa_space.dashboard.main:main",
            "plexa_rqt = plexa_space.ros.rqt:main",
            "body_node = plexa_space.ros.body_main:main",
            "space_node = plexa_space.ros.space_main:main",
            "mujoco_node = plexa_space.sim.node:main",
            "watchdog_node = scp_body.ros.watchdog:main",
        ]
    },
    zip_safe=False,
)
