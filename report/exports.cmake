target_sources(perfcast_report PRIVATE callgrind.cpp csv.cpp export_notes.cpp timeline.cpp utf8.cpp)
