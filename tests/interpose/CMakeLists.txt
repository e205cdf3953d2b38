add_executable(recorded_app app.cpp)
target_link_libraries(recorded_app PRIVATE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(recorded_app PRIVATE -O0 -Wno-deprecated-declarations)
set_target_properties(recorded_app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

perfcast_test(interpose perfcast_recording)
add_dependencies(interpose_tests recorded_app trace_preload)
