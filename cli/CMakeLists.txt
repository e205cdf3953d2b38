find_package(CLI11 2.1 REQUIRED)

perfcast_library(perfcast_protocol SOURCES protocol.cpp USES perfcast_advice)

add_executable(perfcast
  analyse.cpp analyse_kernels.cpp coverage.cpp app.cpp batches.cpp blocks.cpp blocks_suite.cpp cc.cpp
  cc_cache.cpp cc_mpi.cpp cc_roofline.cpp choose_machines.cpp compiler.cpp diff.cpp flags.cpp
  gate.cpp machines.cpp main.cpp mpi_fit.cpp mpi_predict.cpp mpi_report.cpp option_words.cpp
  options.cpp output.cpp record.cpp replay.cpp report.cpp rewrite.cpp roofline.cpp run.cpp shared_flags.cpp sources.cpp
  tune.cpp workers.cpp)
target_link_libraries(perfcast PRIVATE CLI11::CLI11 perfcast_kernelpass perfcast_loop
                      perfcast_protocol perfcast_report perfcast_rewriter perfcast_words)
list(JOIN OPEN_MPI_INCLUDE_DIRS ":" mpi_includes)
list(JOIN OPEN_MPI_LIBRARY_DIRS ":" mpi_libraries)
set_property(SOURCE cc_mpi.cpp PROPERTY COMPILE_DEFINITIONS
  PERFCAST_MPI_INCLUDES="${mpi_includes}" PERFCAST_MPI_LIBRARIES="${mpi_libraries}"
  PERFCAST_MPI_MODULES="${OPEN_MPI_MODULES}" PERFCAST_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang"
  PERFCAST_LLVM_LIBRARIES="${LLVM_LIBRARY_DIR}")
target_compile_definitions(perfcast PRIVATE PERFCAST_VERSION="${PROJECT_VERSION}")

# PoCL brings its own Clang, which crashes in a process that has ours.
add_executable(perfcast-replay worker.cpp)
target_link_libraries(perfcast-replay PRIVATE perfcast_protocol perfcast_replay)
set_target_properties(perfcast-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

add_dependencies(perfcast perfcast_roofline_pass perfcast_dag perfcast_dag_static
                 perfcast-clean perfcast-job perfcast-replay trace_preload perfcast_cache perfcast_cache_static
                 perfcast_mpi_pass perfcast_mpi_time perfcast_ranks)
target_compile_options(perfcast PRIVATE ${PERFCAST_COLD})
target_compile_options(perfcast_protocol PRIVATE ${PERFCAST_COLD})

install(TARGETS perfcast RUNTIME DESTINATION bin)
install(TARGETS perfcast-replay RUNTIME DESTINATION libexec)
