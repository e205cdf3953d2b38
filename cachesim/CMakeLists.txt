perfcast_library(perfcast_cachesim
  SOURCES cache.cpp coalescer.cpp cpu_cache.cpp cpu_hierarchy.cpp cpu_loops.cpp distances.cpp
          hierarchy.cpp lru_cache.cpp relay.cpp reuse.cpp set_index.cpp shadow.cpp stamp_table.cpp
  USES perfcast_machines perfcast_trace)
