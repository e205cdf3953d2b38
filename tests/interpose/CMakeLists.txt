add_executable(recorded_app app.cpp)
target_link_libraries(recorded_app PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(recorded_app PRIVATE -O0 -Wno-deprecated-declarations)
set_target_properties(recorded_app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

perfcast_test(interpose_test SOURCES reader_test.cpp recorder_test.cpp USES perfcast_recording)
add_dependencies(interpose_test recorded_app trace_preload)

# The fuzzer is a program only where the libraries under it were compiled for libFuzzer too.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(recording_fuzzer ../fuzz/recording_fuzzer.cpp)
  target_link_options(recording_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(recording_fuzzer OBJECT ../fuzz/recording_fuzzer.cpp)
  target_compile_options(recording_fuzzer PRIVATE -O0)
endif()
target_link_libraries(recording_fuzzer PRIVATE perfcast_recording)
target_compile_definitions(recording_fuzzer PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(record_overhead ${PROJECT_SOURCE_DIR}/benchmarks/record_overhead.cpp)
target_link_libraries(record_overhead PRIVATE perfcast_recording)
add_dependencies(record_overhead recorded_app trace_preload)
