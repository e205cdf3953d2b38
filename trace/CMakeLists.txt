# The static archive, so that libtrace.so brings no second libzstd into the app.
find_library(PERFCAST_ZSTD NAMES libzstd.a zstd REQUIRED)

perfcast_library(perfcast_recording
  SOURCES recording/blobs.cpp recording/folder.cpp recording/launch_checks.cpp
          recording/launch_filter.cpp recording/log_lines.cpp recording/recording.cpp
          recording/totals.cpp
  USES perfcast_base ${PERFCAST_ZSTD})

set(cold recording/coverage.cpp recording/history.cpp
         dag/app.cpp dag/function_choice.cpp host/sites.cpp kernel/trace_header.cpp mpi_profile.cpp)
perfcast_library(perfcast_trace
  SOURCES ${cold} dag/expander.cpp host/file.cpp host/items.cpp host/recording.cpp
          host/text_trace.cpp kernel/stream.cpp kernel/trace_file.cpp
  USES perfcast_recording)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
