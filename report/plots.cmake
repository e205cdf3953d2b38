target_sources(perfcast_report PRIVATE access_plot.cpp)
