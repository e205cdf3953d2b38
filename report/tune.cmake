target_sources(perfcast_report PRIVATE tune_json.cpp tune_plot.cpp tune_text.cpp)
