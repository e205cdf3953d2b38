perfcast_library(perfcast_roofline SOURCES dag/expander.cpp model/*.cpp
  COLD *.cpp dag/*.cpp report/*.cpp USES perfcast_chart perfcast_rewriter)
target_link_libraries(perfcast_roofline PRIVATE perfcast_llvm)
perfcast_page(perfcast_roofline perfcast::roofline::page_script report/page/main.js)

# The compiler that loads the plugin brings LLVM.
add_library(perfcast_roofline_pass MODULE pass/describe.cpp pass/opcodes.cpp pass/plugin.cpp)
target_include_directories(perfcast_roofline_pass SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(perfcast_roofline_pass PRIVATE ${PERFCAST_COLD} -fno-sanitize=all)
set_target_properties(perfcast_roofline_pass PROPERTIES OUTPUT_NAME perfcast-roofline-pass)

add_library(perfcast_dag SHARED runtime/runtime.cpp)
add_library(perfcast_dag_static STATIC runtime/runtime.cpp)
foreach(target perfcast_dag perfcast_dag_static)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-sanitize=all -ftls-model=initial-exec)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME perfcast-roofline
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
target_link_options(perfcast_dag PRIVATE -nostdlib++ LINKER:-z,nodelete LINKER:-z,defs)
install(TARGETS perfcast_roofline_pass perfcast_dag perfcast_dag_static
        LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
