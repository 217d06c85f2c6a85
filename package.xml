<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>plexa_space</name>
  <version>0.1.0</version>
  <description>An LLM teaches, the robot remembers: few brain calls, within an error budget.</description>
  <maintainer email="maintainers@example.invalid">Plexa for ROS 2 contributors</maintainer>
  <license>MIT</license>

  <exec_depend>scp_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
