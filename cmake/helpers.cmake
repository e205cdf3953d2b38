# perfcast_library(NAME SOURCES patterns... [COLD patterns...] [USES targets...]): one folder's static
# library. The COLD files run once and take no time, so optimising them would only slow the build.
# A file that both lists match is optimised.
function(perfcast_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;COLD;USES")
  foreach(kind SOURCES COLD)
    set(files_${kind} "")
    if(arg_${kind})
      file(GLOB files_${kind} CONFIGURE_DEPENDS ${arg_${kind}})
    endif()
  endforeach()
  list(REMOVE_ITEM files_COLD ${files_SOURCES} "")
  add_library(${name} STATIC ${files_SOURCES} ${files_COLD})
  set_property(SOURCE ${files_COLD} PROPERTY COMPILE_OPTIONS ${PERFCAST_COLD})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# perfcast_embed(TARGET FUNCTION files...): defines
#   std::span<const base::EmbeddedFile> FUNCTION()
# in TARGET, so that the program needs none of these files at run time.
function(perfcast_embed target function)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} "-DFILES=${ARGN}"
            -P ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${ARGN} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
