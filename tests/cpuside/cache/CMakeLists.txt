find_package(OpenMP REQUIRED COMPONENTS C)

add_executable(host-app app.c)
target_link_libraries(host-app PRIVATE perfcast_cache OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS})
add_library(host-library MODULE library.c)
target_link_libraries(host-library PRIVATE perfcast_cache)
set_target_properties(host-app host-library PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

perfcast_test(cpuside/cache perfcast_trace)
add_dependencies(cpuside_cache_tests host-app host-library perfcast_cache_static trace_preload)
