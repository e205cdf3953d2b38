perfcast_library(perfcast_cache_rewrite COLD compile.cpp rewrite/*.cpp
  USES perfcast_rewriter perfcast_trace)
target_link_libraries(perfcast_cache_rewrite PRIVATE perfcast_clang perfcast_isl)
perfcast_embed(perfcast_cache_rewrite perfcast::cache::prelude_files runtime/cache_prelude.h)

perfcast_library(perfcast_cache_model SOURCES advice/nest.cpp
  COLD cache.cpp advice/*.cpp advice/rules/*.cpp report/*.cpp USES perfcast_chart perfcast_sched)

add_subdirectory(runtime)
