# The search tries thousands of schedules in these for each one that reaches isl.
set(hot chernikova.cpp estimate.cpp operators.cpp plan.cpp sampler.cpp space.cpp tree.cpp)
set(cold bench.cpp breeder.cpp c_writer.cpp code.cpp command_judge.cpp jscop.cpp legality.cpp
         linear.cpp loop_writer.cpp lower.cpp model.cpp privatise.cpp program.cpp properties.cpp
         registers.cpp search.cpp starts.cpp state.cpp tune.cpp)
perfcast_library(perfcast_loop SOURCES ${hot} ${cold} USES perfcast_jobs perfcast_isl)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS ${PERFCAST_COLD})
perfcast_embed(perfcast_loop perfcast::loop::clock_files
               ../../instrument/tune_clock.c ../../instrument/tune_clock.h)
