perfcast_library(perfcast_rewriter
  SOURCES accesses.cpp ast.cpp cache_rewrite.cpp command_line.cpp editor.cpp editor_check.cpp
          editor_listener.cpp library_calls.cpp loop_effects.cpp loop_freedom.cpp loop_syntax.cpp mpi_rewrite.cpp
          nest_affine.cpp nest_builder.cpp nest_scope.cpp nest_statement.cpp nests.cpp
          other_compiler.cpp parse.cpp polynomial.cpp regions.cpp walk.cpp
  USES perfcast_trace)
target_link_libraries(perfcast_rewriter PRIVATE perfcast_clang perfcast_isl)
target_compile_options(perfcast_rewriter PRIVATE ${PERFCAST_COLD})
set_source_files_properties(parse.cpp PROPERTIES COMPILE_DEFINITIONS
  "PERFCAST_CLANG=\"${LLVM_TOOLS_BINARY_DIR}/clang\";PERFCAST_CLANG_RESOURCES=\"${CLANG_RESOURCES}\"")
perfcast_embed(perfcast_rewriter perfcast::rewriter::prelude_files ../instrument/cache_prelude.h)
