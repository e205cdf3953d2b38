perfcast_library(perfcast_sched SOURCES threads/*.cpp warp/*.cpp warp/orders/*.cpp
  USES perfcast_cachesim)
