<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>plexa_space</name>
  <version>0.1.0</version>
  <description>An LLM teaches, the robot remembers: few brain calls, within an error budget.</description>
  <maintainer email="maintainers@example.invalid">Plexa for ROS 2 contributors</maintainer>
  <license>MIT</license>

  <exec_depend>scp_msgs</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_parser</exec_depend>
  <exec_depend>rqt_gui</exec_depend>
  <exec_depend>rqt_plot</exec_depend>
  <exec_depend>rqt_runtime_monitor</exec_depend>
  <exec_depend>rqt_topic</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <!-- apt has some of these only in too old a version, so pip completes them: see docs/install.md.
       rosdep has no key for: anthropic genai-prices imageio-ffmpeg import-linter nicegui playwright psycopg -->
  <exec_depend>python3-aiohttp</exec_depend>
  <exec_depend>python3-boto3</exec_depend>
  <exec_depend>python3-httpx</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-mcp-pip</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-ollama-pip</exec_depend>
  <exec_depend>python3-openai-pip</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-prometheus-client</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-sklearn</exec_depend>
  <exec_depend>python3-sqlite-utils-pip</exec_depend>
  <exec_depend>python3-typer</exec_depend>

  <test_depend>python3-catkin-pkg-modules</test_depend>
  <test_depend>python3-huggingface-hub-pip</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-jsonschema</test_depend>
  <test_depend>python3-mypy</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-ruff-pip</test_depend>
  <test_depend>python3-setuptools</test_depend>
  <test_depend>python3-websockets</test_depend>
  <test_depend>python3-yaml</test_depend>
  <test_depend>test_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
