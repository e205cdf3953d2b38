find_program(PERFCAST_ESBUILD esbuild REQUIRED)
find_file(PERFCAST_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist NO_DEFAULT_PATH REQUIRED)
find_file(PERFCAST_D3_LICENCE copyright PATHS /usr/share/doc/node-d3 NO_DEFAULT_PATH REQUIRED)

# The page's modules become one script, and its style sheets one.
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*.js page/*.css)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/page)
add_custom_command(
  OUTPUT ${bundle}/main.js ${bundle}/main.css
  COMMAND ${PERFCAST_ESBUILD} page/main.js page/main.css --bundle --log-level=warning
          --outdir=${bundle}
  COMMAND ${CMAKE_COMMAND} -E copy ${PERFCAST_D3} ${bundle}/d3.js
  COMMAND ${CMAKE_COMMAND} -E copy ${PERFCAST_D3_LICENCE} ${bundle}/d3.licence
  BYPRODUCTS ${bundle}/d3.js ${bundle}/d3.licence
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${page_sources} ${PERFCAST_D3} ${PERFCAST_D3_LICENCE}
  VERBATIM)

perfcast_embed(perfcast_report perfcast::report::page_files page/page.html ${bundle}/main.js
               ${bundle}/main.css ${bundle}/d3.js ${bundle}/d3.licence)
