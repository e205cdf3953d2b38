# What all results share is here; each kind of result has a folder. page/ is the page's script.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo-png cairo-svg)

perfcast_library(perfcast_report
  SOURCES
    page.cpp style.cpp table.cpp utf8.cpp
    blocks/exports.cpp blocks/json.cpp blocks/plot.cpp blocks/text.cpp blocks/words.cpp
    chart/canvas.cpp chart/chart.cpp chart/colours.cpp chart/ruler.cpp
    diff/compare.cpp diff/gate.cpp diff/json.cpp diff/metrics.cpp diff/results.cpp diff/text.cpp
    diff/words.cpp
    exports/callgrind.cpp exports/csv.cpp exports/notes.cpp exports/timeline.cpp
    machines/calibration_text.cpp machines/json.cpp machines/text.cpp
    memory/access_plot.cpp memory/advice_text.cpp memory/breakdown.cpp memory/cache_text.cpp
    memory/host.cpp memory/host_json.cpp memory/host_text.cpp memory/html.cpp memory/html_host.cpp
    memory/html_launch.cpp memory/json.cpp memory/launch_text.cpp memory/miss_plot.cpp
    memory/notes.cpp memory/text.cpp
    mpi/fit.cpp mpi/profile.cpp mpi/scaling.cpp
    roofline/json.cpp roofline/metrics.cpp roofline/plot.cpp roofline/tables.cpp roofline/text.cpp
    roofline/words.cpp
    tune/json.cpp tune/plot.cpp tune/text.cpp
  USES perfcast_advice perfcast_blocks perfcast_mpi perfcast_roofline)
target_link_libraries(perfcast_report PRIVATE PkgConfig::cairo)
target_compile_options(perfcast_report PRIVATE ${PERFCAST_COLD})

include(page.cmake)
