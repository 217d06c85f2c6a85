cmake_minimum_required(VERSION 3.20)
project(scp_msgs)

if(SKBUILD)
  include(cmake/wheels.cmake)
endif()

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)

# Each comes after those that it contains.
rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Values.msg
  msg/Call.msg
  msg/Why.msg
  msg/Refusal.msg
  msg/Tool.msg
  msg/Feature.msg
  msg/Manifest.msg
  msg/Counters.msg
  msg/State.msg
  msg/Event.msg
  msg/Decision.msg
  msg/Escalation.msg
  msg/Reply.msg
  msg/Rule.msg
  msg/Briefing.msg
  msg/Command.msg
  msg/Result.msg
  msg/Outcome.msg
  msg/ApprovalRequest.msg
  msg/Verdict.msg
  msg/Stop.msg
  msg/Task.msg
  msg/Holdings.msg
  msg/Lesson.msg
  msg/Removal.msg
  msg/Evidence.msg
  msg/Share.msg
  msg/Envelope.msg
  msg/Stats.msg
  msg/Failure.msg
  msg/WorldReport.msg
  msg/Heartbeat.msg
  srv/InvokeTool.srv
  srv/EmergencyStop.srv
  srv/SetGoal.srv
  srv/Approve.srv
  srv/Control.srv
  DEPENDENCIES builtin_interfaces)

# Most of the build is spent parsing the same headers for each message, so compile each library as one
# unit. Jazzy's generated code is known to allow that, but for its type descriptions, which reuse names.
if(rosidl_generator_c_VERSION MATCHES "^4\\.6\\." AND NOT MSVC)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  set_target_properties(${targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(TARGET ${targets} APPEND PROPERTY COMPILE_OPTIONS -Wno-redundant-decls)
  get_target_property(descriptions ${PROJECT_NAME}__rosidl_generator_c SOURCES)
  list(FILTER descriptions INCLUDE REGEX "__description\\.c$")
  set_source_files_properties(${descriptions} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# The wheels' imported targets name include folders of the machine that built them.
function(drop_missing_include_folders)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    foreach(folder IN LISTS folders)
      if(folder AND NOT EXISTS "${folder}")
        set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
      endif()
    endforeach()
  endforeach()
endfunction()
cmake_language(DEFER CALL drop_missing_include_folders)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
