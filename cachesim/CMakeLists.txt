perfcast_library(perfcast_cachesim
  SOURCES cache.cpp coalescer.cpp cpu_cache.cpp cpu_hierarchy.cpp cpu_loops.cpp hierarchy.cpp
          lru_cache.cpp relay.cpp distances.cpp reuse.cpp set_index.cpp
  USES perfcast_machines perfcast_trace)
