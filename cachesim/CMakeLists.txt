perfcast_library(perfcast_cachesim
  SOURCES cache.cpp coalescer.cpp hierarchy.cpp reuse.cpp set_index.cpp
  USES perfcast_machines perfcast_trace)
