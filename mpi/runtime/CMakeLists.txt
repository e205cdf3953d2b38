# The compiler that loads the plugin brings LLVM.
add_library(perfcast_count OBJECT count.cpp)
add_library(perfcast_mpi_pass MODULE plugin.cpp $<TARGET_OBJECTS:perfcast_count>)
foreach(target perfcast_count perfcast_mpi_pass)
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_options(${target} PRIVATE ${PERFCAST_COLD} -fno-sanitize=all)
endforeach()
set_target_properties(perfcast_mpi_pass PROPERTIES OUTPUT_NAME perfcast-mpi-pass)

add_library(perfcast_mpi_fortran OBJECT fortran.cpp)
add_library(perfcast_mpi_time SHARED recorder.cpp timing.cpp $<TARGET_OBJECTS:perfcast_mpi_fortran>)
target_link_libraries(perfcast_mpi_time PRIVATE perfcast_trace ${OPEN_MPI_LINK_LIBRARIES})
target_link_options(perfcast_mpi_time PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
set_target_properties(perfcast_mpi_time PROPERTIES OUTPUT_NAME perfcast-mpi)

add_library(perfcast_ranks STATIC
  ranks/buffers.cpp ranks/clock.cpp ranks/completion.cpp ranks/mailbox.cpp ranks/threads.cpp
  ranks/collectives.cpp ranks/communicators.cpp ranks/datatypes.cpp ranks/environment.cpp
  ranks/events.cpp ranks/fibers.cpp ranks/files.cpp ranks/fortran.cpp ranks/main.cpp
  ranks/messages.cpp ranks/process.cpp ranks/reductions.cpp $<TARGET_OBJECTS:perfcast_mpi_fortran>)
set_target_properties(perfcast_ranks PROPERTIES OUTPUT_NAME perfcast-ranks
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

foreach(target perfcast_mpi_fortran perfcast_mpi_time perfcast_ranks)
  target_include_directories(${target} SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX)
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all)
endforeach()
target_sources(perfcast_ranks PRIVATE $<TARGET_OBJECTS:perfcast_private_files>)
install(TARGETS perfcast_mpi_pass perfcast_mpi_time perfcast_ranks
        LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
