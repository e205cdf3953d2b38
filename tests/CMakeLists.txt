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

add_subdirectory(instrument)
add_subdirectory(interpose)

perfcast_test(model_tests
  SOURCES cachesim/cache_test.cpp cachesim/coalescer_test.cpp machines/reader_test.cpp
          machines/core_test.cpp machines/cpu_test.cpp
          sched/warp/orders_test.cpp
  USES perfcast_warp)

perfcast_test(threads_tests SOURCES cachesim/shadow_test.cpp sched/threads/simulate_test.cpp
  USES perfcast_threads)

perfcast_test(chart_tests SOURCES report/chart_test.cpp USES perfcast_report)

perfcast_test(roofline_tests
  SOURCES cpuside/roofline/by_hand_test.cpp cpuside/roofline/naive_test.cpp USES perfcast_roofline)

perfcast_test(loop_tests SOURCES sched/loop/search_test.cpp USES perfcast_loop)

perfcast_test(blocks_tests SOURCES cpuside/blocks/objdump_test.cpp USES perfcast_blocks)

# A program only where the libraries under it were compiled for libFuzzer too.
foreach(fuzzer documents_fuzzer samples_fuzzer tables_fuzzer trace_fuzzer)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(${fuzzer} fuzz/${fuzzer}.cpp)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${fuzzer} OBJECT fuzz/${fuzzer}.cpp)
    target_compile_options(${fuzzer} PRIVATE ${PERFCAST_COLD})
  endif()
endforeach()
target_link_libraries(documents_fuzzer PRIVATE perfcast_loop perfcast_report)
target_link_libraries(samples_fuzzer PRIVATE perfcast_blocks)
target_link_libraries(tables_fuzzer PRIVATE perfcast_loop perfcast_mpi)
target_link_libraries(trace_fuzzer PRIVATE perfcast_warp)

# One pytest run for each file, so that ctest can run them side by side. Debian's own Python is the
# one that has pyopencl.
file(GLOB end_to_end_tests CONFIGURE_DEPENDS end_to_end/test_*.py)
foreach(file IN LISTS end_to_end_tests)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q ${file}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PERFCAST_BUILD=${PROJECT_BINARY_DIR}
                                          COST 100 TIMEOUT 1500)
endforeach()
# A thread that shares its core meets fewer ticks, which leaves the timer too few samples.
set_tests_properties(test_blocks_sampling PROPERTIES RUN_SERIAL ON)
