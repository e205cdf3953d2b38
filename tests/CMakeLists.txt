find_package(GTest REQUIRED)

# perfcast_test(NAME SOURCES files... [USES targets...]): one GoogleTest program, run by ctest.
function(perfcast_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             BUILD_DIR="${PROJECT_BINARY_DIR}")
  # The tests' own code need not be fast, and compiles twice as quickly this way.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache
                                  TIMEOUT 900)
endfunction()

add_subdirectory(interpose)

perfcast_test(model_tests
  SOURCES cachesim/cache_test.cpp cachesim/coalescer_test.cpp machines/reader_test.cpp
          sched/warp/orders_test.cpp
  USES perfcast_warp)
