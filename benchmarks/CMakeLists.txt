find_package(benchmark REQUIRED)

add_executable(cache_engine cache_engine.cpp)
target_link_libraries(cache_engine PRIVATE perfcast_cachesim benchmark::benchmark)
