cmake_minimum_required(VERSION 3.25)
project(perfcast VERSION 0.1.0 LANGUAGES C CXX)

option(PERFCAST_TESTS "Build the tests and benchmarks" ON)
option(PERFCAST_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The lower floors are also linked into libtrace.so, which must show the app nothing of them.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The build tree has the shape of an installed one, so the programs find each other in one way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${PERFCAST_WERROR}>:-Werror>)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)
# For code that runs once and takes no time: optimising it would only slow the build.
set(PERFCAST_COLD -O0)
include_directories(${PROJECT_SOURCE_DIR})
include(cmake/helpers.cmake)

include(cmake/llvm.cmake)

find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_subdirectory(base)
add_subdirectory(trace)
add_subdirectory(machines)
add_subdirectory(interpose)
add_subdirectory(instrument)
add_subdirectory(kernelpass)
add_subdirectory(rewriter)
add_subdirectory(replay)
add_subdirectory(cachesim)
add_subdirectory(sched/threads)
add_subdirectory(sched/warp)
add_subdirectory(cpuside/roofline)
add_subdirectory(cpuside/blocks)
add_subdirectory(advice)
add_subdirectory(report)
add_subdirectory(cli)
add_subdirectory(examples)

if(PERFCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
