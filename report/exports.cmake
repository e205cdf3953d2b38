target_sources(perfcast_report PRIVATE callgrind.cpp csv.cpp timeline.cpp)
