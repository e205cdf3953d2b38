# These go over every instruction of a program many times, or over every message of a run.
set(hot needed_memory.cpp points_to.cpp rounds.cpp simulate.cpp slice.cpp)
set(cold build.cpp close_loops.cpp externals.cpp fit.cpp globals.cpp hints.cpp link_inputs.cpp
         payloads.cpp process.cpp profile.cpp prune.cpp run.cpp simgrid.cpp timings.cpp)
perfcast_library(perfcast_mpi SOURCES ${hot} ${cold} $<TARGET_OBJECTS:perfcast_count>
  USES perfcast_machines perfcast_trace)
target_link_libraries(perfcast_mpi PRIVATE perfcast_llvm)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
