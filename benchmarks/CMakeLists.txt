find_package(benchmark REQUIRED)

add_executable(cache_engine cachesim/cache_engine.cpp)
target_link_libraries(cache_engine PRIVATE perfcast_cachesim benchmark::benchmark)

add_executable(record_overhead gpu/record_overhead.cpp)
target_link_libraries(record_overhead PRIVATE perfcast_recording)
add_dependencies(record_overhead recorded_app trace_preload)
