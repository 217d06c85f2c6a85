# Under pip, ROS 2 is a set of wheels in the build's own environment.
set(BUILD_TESTING OFF CACHE BOOL "" FORCE)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
    "import ament_package, pathlib; print(pathlib.Path(ament_package.__file__).parents[4], end='')"
  OUTPUT_VARIABLE wheels_prefix
  COMMAND_ERROR_IS_FATAL ANY)
list(PREPEND CMAKE_PREFIX_PATH "${wheels_prefix}")
set(ENV{AMENT_PREFIX_PATH} "${wheels_prefix}")
