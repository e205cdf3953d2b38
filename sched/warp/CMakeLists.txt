perfcast_library(perfcast_warp
  SOURCES bound.cpp gpu_order.cpp group_feed.cpp lane_order.cpp lockstep.cpp occupancy.cpp plain_orders.cpp
          races.cpp requests.cpp sampler.cpp study.cpp simulate.cpp sm.cpp
  USES perfcast_cachesim)
