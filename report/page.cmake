target_sources(perfcast_report PRIVATE html.cpp)
