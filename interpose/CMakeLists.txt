add_library(trace_preload SHARED
  capture.cpp device_emulation.cpp entry_points.cpp failures.cpp includes.cpp kernels.cpp
  memory_objects.cpp opaque_commands.cpp programs.cpp queues.cpp session.cpp settings.cpp
  sources.cpp transfers.cpp workloads.cpp writer.cpp)
target_link_libraries(trace_preload PRIVATE perfcast_recording ${CMAKE_DL_LIBS})
target_compile_options(trace_preload PRIVATE -Wno-deprecated-declarations)
set_target_properties(trace_preload PROPERTIES OUTPUT_NAME trace
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# nodelete: a loader may unload its layers while our thread and the driver's callbacks still run.
target_link_options(trace_preload PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections
  LINKER:-z,nodelete)
# The app may bring an older libstdc++ of its own. Sanitizers must see the shared one.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(trace_preload PRIVATE -static-libstdc++ LINKER:-z,defs)
endif()
install(TARGETS trace_preload LIBRARY DESTINATION lib)
