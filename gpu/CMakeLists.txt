perfcast_library(perfcast_replay
  SOURCES device.cpp memory.cpp plan.cpp pointers.cpp replay.cpp timing.cpp verify.cpp
  USES perfcast_trace OpenCL::OpenCL)
target_compile_definitions(perfcast_replay PUBLIC CL_USE_DEPRECATED_OPENCL_1_2_APIS)
