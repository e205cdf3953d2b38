find_package(OpenMP REQUIRED COMPONENTS C)

add_executable(host-app app.c)
target_link_libraries(host-app PRIVATE perfcast_cache OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS})
add_library(host-library MODULE library.c)
target_link_libraries(host-library PRIVATE perfcast_cache)
set_target_properties(host-app host-library PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

perfcast_test(instrument_tests SOURCES reader_test.cpp runtime_test.cpp USES perfcast_trace)
add_dependencies(instrument_tests host-app host-library perfcast_cache_static trace_preload)

# A program only where the libraries under it were compiled for libFuzzer too.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(host_fuzzer ../fuzz/host_fuzzer.cpp)
  target_link_options(host_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(host_fuzzer OBJECT ../fuzz/host_fuzzer.cpp)
  target_compile_options(host_fuzzer PRIVATE ${PERFCAST_COLD})
endif()
target_link_libraries(host_fuzzer PRIVATE perfcast_trace)
