find_library(CAPSTONE_LIBRARY capstone REQUIRED)

perfcast_library(perfcast_blocks
  SOURCES binary.cpp decoder.cpp llvm_target.cpp merge.cpp profile.cpp splitter.cpp
          collector.cpp perf_data.cpp perf_records.cpp perf_sampler.cpp sample_list.cpp sampling.cpp
          timer_sampler.cpp
  USES perfcast_base)
target_link_libraries(perfcast_blocks PRIVATE perfcast_llvm ${CAPSTONE_LIBRARY})
target_compile_options(perfcast_blocks PRIVATE ${PERFCAST_COLD})
add_dependencies(perfcast_blocks perfcast_sampler)

find_package(tomlplusplus 3.3 REQUIRED)
target_sources(perfcast_blocks PRIVATE suite.cpp suite_run.cpp)
target_link_libraries(perfcast_blocks PRIVATE tomlplusplus::tomlplusplus)
target_link_libraries(perfcast_blocks PRIVATE perfcast_jobs perfcast_words)
