add_executable(perfcast-example classic.cpp host.cpp main.cpp polybench.cpp)
target_link_libraries(perfcast-example PRIVATE OpenCL::OpenCL)
target_compile_definitions(perfcast-example PRIVATE CL_USE_DEPRECATED_OPENCL_1_2_APIS)
target_compile_options(perfcast-example PRIVATE -O1)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
perfcast_embed(perfcast-example examples::kernel_files ${kernels})
install(TARGETS perfcast-example RUNTIME DESTINATION bin)

# `perfcast cc` builds it. This keeps it free of warnings, and tells the linter its flags.
add_library(perfcast_mpi_examples OBJECT mpi/cg.cpp)
target_include_directories(perfcast_mpi_examples SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
target_compile_definitions(perfcast_mpi_examples PRIVATE OMPI_SKIP_MPICXX)
