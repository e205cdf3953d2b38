# The run-time library goes into C programs, so it is C++ that needs nothing of libstdc++. It also
# runs before a sanitizer has started.
add_library(perfcast_cache_objects OBJECT
  blocks.cpp calls.cpp encoder.cpp interposers.cpp loop_finder.cpp mappings.cpp memory_map.cpp
  output.cpp recorder.cpp side_heap.cpp sources.cpp system.cpp threads.cpp)
target_compile_options(perfcast_cache_objects PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all -ftls-model=initial-exec)
target_compile_definitions(perfcast_cache_objects PRIVATE NDEBUG)

# One object that holds zstd too, and in which only the listed names are left global.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/perfcast-cache.o)
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation
          -o ${whole}.all $<TARGET_OBJECTS:perfcast_cache_objects> ${PERFCAST_ZSTD}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbols=${CMAKE_CURRENT_SOURCE_DIR}/exports.txt
          --remove-section=.llvm_addrsig ${whole}.all ${whole}
  DEPENDS perfcast_cache_objects $<TARGET_OBJECTS:perfcast_cache_objects> exports.txt
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(perfcast_cache_whole DEPENDS ${whole})

add_library(perfcast_cache SHARED ${whole})
add_library(perfcast_cache_static STATIC ${whole})
foreach(target perfcast_cache perfcast_cache_static)
  add_dependencies(${target} perfcast_cache_whole)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME perfcast-cache LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
# nodelete: threads' destructors and the exit handler outlive a dlclose. now: binding a function
# lazily is not safe inside malloc or a signal handler.
target_link_options(perfcast_cache PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs)
install(TARGETS perfcast_cache perfcast_cache_static
        LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)

add_subdirectory(roofline)
