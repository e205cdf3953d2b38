file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trace_preload SHARED ${sources})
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
