perfcast_library(perfcast_cachesim SOURCES *.cpp USES perfcast_machines perfcast_trace)
