# The run-time library goes into C programs, so it is C++ that needs nothing of libstdc++. It also
# runs before a sanitizer has started.
add_library(cache_core OBJECT
  blocks.cpp calls.cpp encoder.cpp loop_finder.cpp mappings.cpp memory_map.cpp output.cpp
  recorder.cpp side_heap.cpp system.cpp threads.cpp)
add_library(cache_interposers OBJECT interposers.cpp)
add_library(cache_wrappers OBJECT interposers.cpp)
target_compile_definitions(cache_wrappers PRIVATE PERFCAST_WRAPS)
foreach(target cache_core cache_interposers cache_wrappers)
  target_compile_options(${target} PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-sanitize=all -fno-stack-protector
    -ftls-model=initial-exec)
  target_compile_definitions(${target} PRIVATE NDEBUG)
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
file(STRINGS ${exports} interposed REGEX "^[A-Za-z0-9_]+$")
list(TRANSFORM interposed REPLACE ".+" "--redefine-sym=\\0=__wrap_\\0" OUTPUT_VARIABLE renames)
list(JOIN interposed ",--wrap=" wraps)
set(static_flags ${PROJECT_BINARY_DIR}/lib/libperfcast-cache-static.flags)
file(GENERATE OUTPUT ${static_flags} CONTENT "-Wl,--wrap=${wraps}\n")

# whole_object(PART options...): PART.o holds the core, PART and zstd. Only the listed names are left
# global in it, and objcopy then applies the options.
function(whole_object part)
  set(objects $<TARGET_OBJECTS:cache_core> $<TARGET_OBJECTS:${part}>)
  add_custom_command(
    OUTPUT ${part}.o
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${part}.all ${objects} ${PERFCAST_ZSTD}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbols=${exports}
            --remove-section=.llvm_addrsig ${part}.all
    COMMAND ${CMAKE_OBJCOPY} ${ARGN} ${part}.all ${part}.o
    DEPENDS cache_core ${part} ${objects} ${exports}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${part}_whole DEPENDS ${part}.o)
endfunction()
whole_object(cache_interposers)
whole_object(cache_wrappers ${renames})

add_library(perfcast_cache SHARED cache_interposers.o)
add_library(perfcast_cache_static STATIC cache_interposers.o)
add_library(perfcast_cache_wrapping STATIC cache_wrappers.o)
add_dependencies(perfcast_cache cache_interposers_whole)
add_dependencies(perfcast_cache_static cache_interposers_whole perfcast_cache_wrapping)
add_dependencies(perfcast_cache_wrapping cache_wrappers_whole)
set(libraries perfcast_cache perfcast_cache_static perfcast_cache_wrapping)
set_target_properties(${libraries} PROPERTIES OUTPUT_NAME perfcast-cache LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_target_properties(perfcast_cache_wrapping PROPERTIES OUTPUT_NAME perfcast-cache-static)
# nodelete: threads' destructors and the exit handler outlive a dlclose. now: binding a function
# lazily is not safe inside malloc or a signal handler.
target_link_options(perfcast_cache PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs)
install(TARGETS ${libraries} LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(FILES ${static_flags} DESTINATION lib)
