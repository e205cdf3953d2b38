perfcast_library(perfcast_advice SOURCES advise.cpp local_race.cpp out_of_bounds.cpp
                 USES perfcast_warp)
target_compile_options(perfcast_advice PRIVATE ${PERFCAST_COLD})
