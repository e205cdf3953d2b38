find_package(PkgConfig REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo-png cairo-svg)
find_file(PERFCAST_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist NO_DEFAULT_PATH REQUIRED)
find_file(PERFCAST_D3_LICENCE copyright PATHS /usr/share/doc/node-d3 NO_DEFAULT_PATH REQUIRED)

perfcast_library(perfcast_report COLD *.cpp USES perfcast_cachesim)
# Cairo is slow to load, so the replay worker must not link it.
perfcast_library(perfcast_chart COLD chart/*.cpp USES perfcast_report)
target_link_libraries(perfcast_chart PRIVATE PkgConfig::cairo)

perfcast_embed(perfcast_report perfcast::report::shell_files page/page.html ${PERFCAST_D3}
               ${PERFCAST_D3_LICENCE})
perfcast_page(perfcast_report perfcast::report::style_files page/main.css)
