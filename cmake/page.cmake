find_program(PERFCAST_ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS analysis/*.js cpuside/*.js gpu/*.js mpi/*.js
     report/*.js tune/*.js report/*.css)

# perfcast_page(TARGET FUNCTION files...): bundles each script or style sheet with what it imports,
# and embeds the bundles in TARGET, as perfcast_embed does. Imports start from the top folder.
function(perfcast_page target function)
  string(MAKE_C_IDENTIFIER ${function} stem)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${stem})
  list(TRANSFORM ARGN REPLACE "^.*/" ${folder}/ OUTPUT_VARIABLE bundles)
  add_custom_command(
    OUTPUT ${bundles}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${PROJECT_SOURCE_DIR}
            ${PERFCAST_ESBUILD} ${ARGN} --bundle --log-level=warning --outdir=${folder}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${page_sources}
    VERBATIM)
  perfcast_embed(${target} ${function} ${bundles})
endfunction()
