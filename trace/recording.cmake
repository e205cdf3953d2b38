# The static archive, so that libtrace.so brings no second libzstd into the app.
find_library(PERFCAST_ZSTD NAMES libzstd.a zstd REQUIRED)

perfcast_library(perfcast_recording
  SOURCES blobs.cpp launch_checks.cpp launch_filter.cpp log_lines.cpp recording.cpp
          recording_folder.cpp totals.cpp
  USES perfcast_base ${PERFCAST_ZSTD})
