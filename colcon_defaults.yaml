# With this clone as the workspace. colcon does not look below a folder that has a package.xml.
build: &paths
  base-paths: [., scp_msgs]
list: *paths
test: *paths
