perfcast_library(perfcast_report
  SOURCES advice_text.cpp
          breakdown.cpp calibration_text.cpp
          json.cpp launch_text.cpp machine_text.cpp notes.cpp style.cpp table.cpp
          text.cpp
          cache_text.cpp host.cpp host_json.cpp host_text.cpp
          compare.cpp diff_json.cpp diff_text.cpp gate.cpp metrics.cpp results.cpp
  USES perfcast_advice)
target_compile_options(perfcast_report PRIVATE ${PERFCAST_COLD})

include(blocks.cmake)
include(exports.cmake)
include(page.cmake)
include(plots.cmake)
include(roofline.cmake)
include(tune.cmake)
include(mpi.cmake)
