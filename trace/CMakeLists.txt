include(recording.cmake)
perfcast_library(perfcast_trace SOURCES stream.cpp trace_file.cpp trace_header.cpp
                 USES perfcast_recording)
set_source_files_properties(trace_header.cpp PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
