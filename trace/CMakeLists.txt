# The static archive, so that libtrace.so brings no second libzstd into the app.
find_library(PERFCAST_ZSTD NAMES libzstd.a zstd REQUIRED)

perfcast_library(perfcast_recording
  SOURCES recording/blobs.cpp recording/folder.cpp recording/launch_checks.cpp
          recording/launch_filter.cpp recording/log_lines.cpp recording/recording.cpp
          recording/totals.cpp
  USES perfcast_base ${PERFCAST_ZSTD})

perfcast_library(perfcast_trace
  SOURCES host/file.cpp host/items.cpp host/recording.cpp host/text_trace.cpp kernel/stream.cpp
          kernel/trace_file.cpp
  COLD *.cpp host/*.cpp kernel/*.cpp recording/coverage.cpp recording/history.cpp
  USES perfcast_recording)
