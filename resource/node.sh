#!/bin/sh
# `ros2 run` and `ros2 launch` look in lib/uw_perception, but pip puts executables in bin.
exec "$(dirname "$0")/../../bin/$(basename "$0")" "$@"
