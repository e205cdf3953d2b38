perfcast_library(perfcast_rewriter COLD *.cpp USES perfcast_base)
target_link_libraries(perfcast_rewriter PRIVATE perfcast_clang)
set_source_files_properties(parse.cpp PROPERTIES COMPILE_DEFINITIONS
  "PERFCAST_CLANG=\"${LLVM_TOOLS_BINARY_DIR}/clang\";PERFCAST_CLANG_RESOURCES=\"${CLANG_RESOURCES}\"")
