target_sources(perfcast_report PRIVATE blocks_exports.cpp blocks_json.cpp blocks_plot.cpp
                                       blocks_text.cpp blocks_words.cpp)
target_link_libraries(perfcast_report PUBLIC perfcast_blocks)
