# What perfcast and its worker both link.
perfcast_library(perfcast_gpu_advice SOURCES advice/*.cpp advice/rules/*.cpp COLD worker/protocol.cpp
  USES perfcast_report perfcast_sched)
target_compile_options(perfcast_gpu_advice PRIVATE -O1)

perfcast_library(perfcast_gpu COLD pipeline/*.cpp report/*.cpp
  USES perfcast_chart perfcast_gpu_advice perfcast_kernelpass)

perfcast_library(perfcast_replay SOURCES replay/*.cpp USES perfcast_trace OpenCL::OpenCL)
target_compile_definitions(perfcast_replay PUBLIC CL_USE_DEPRECATED_OPENCL_1_2_APIS)

# PoCL brings its own Clang, which crashes in a process that has ours.
add_executable(perfcast-replay worker/main.cpp)
target_link_libraries(perfcast-replay PRIVATE perfcast_gpu_advice perfcast_replay)
set_target_properties(perfcast-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
install(TARGETS perfcast-replay RUNTIME DESTINATION libexec)
