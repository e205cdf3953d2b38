find_package(PkgConfig REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo-png cairo-svg)

target_sources(perfcast_report PRIVATE access_plot.cpp chart.cpp chart_canvas.cpp chart_colours.cpp
                                       chart_ruler.cpp miss_plot.cpp)
target_link_libraries(perfcast_report PRIVATE PkgConfig::cairo)
