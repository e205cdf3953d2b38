perfcast_library(perfcast_roofline
  SOURCES analyse.cpp bottleneck.cpp locator.cpp register_file.cpp scheduler.cpp timetable.cpp
          variants.cpp
  USES perfcast_cachesim)
