perfcast_library(perfcast_threads SOURCES simulate.cpp walk.cpp USES perfcast_cachesim)
