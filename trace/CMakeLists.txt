include(recording.cmake)
perfcast_library(perfcast_trace
  SOURCES host_file.cpp host_items.cpp host_recording.cpp host_sites.cpp mpi_profile.cpp stream.cpp text_trace.cpp
          trace_file.cpp trace_header.cpp
  USES perfcast_recording)
set_source_files_properties(host_sites.cpp mpi_profile.cpp trace_header.cpp PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
target_sources(perfcast_trace PRIVATE dag_app.cpp dag_expander.cpp function_choice.cpp)
set_source_files_properties(dag_app.cpp function_choice.cpp PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
