perfcast_library(perfcast_sched SOURCES threads/*.cpp warp/*.cpp warp/orders/*.cpp COLD warp/sampling/*.cpp
  USES perfcast_cachesim)
