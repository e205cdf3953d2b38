target_sources(perfcast_report PRIVATE roofline_json.cpp roofline_metrics.cpp roofline_plot.cpp
                                       roofline_tables.cpp roofline_text.cpp roofline_words.cpp)
target_link_libraries(perfcast_report PUBLIC perfcast_roofline)
