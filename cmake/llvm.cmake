# perfcast_llvm and perfcast_clang: the parts of LLVM 19 that we use, with their headers. They are
# linked statically, since loading the shared libraries takes longer than compiling a kernel does.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
set(CLANG_RESOURCES ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR})

# perfcast_link_llvm(TARGET components...)
function(perfcast_link_llvm target)
  llvm_map_components_to_libnames(libraries ${ARGN})
  target_link_libraries(${target} INTERFACE ${libraries})
  target_link_options(${target} INTERFACE -no-pie LINKER:--as-needed LINKER:--gc-sections)
endfunction()

add_library(perfcast_llvm INTERFACE)
target_include_directories(perfcast_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
list(TRANSFORM LLVM_TARGETS_TO_BUILD APPEND TargetMCA OUTPUT_VARIABLE mca)
list(TRANSFORM mca PREPEND LLVM)
foreach(library IN LISTS mca)
  if(TARGET ${library})
    target_link_libraries(perfcast_llvm INTERFACE ${library})
  endif()
endforeach()
perfcast_link_llvm(perfcast_llvm AllTargetsDescs AllTargetsDisassemblers AllTargetsInfos
                   debuginfodwarf mca object)

# Clang's own CMake package fails unless all of its tools are installed.
set(archives Analysis APINotes AST ASTMatchers Basic CodeGen Driver Edit Frontend Lex Parse Rewrite
             Sema Serialization Support Tooling ToolingCore)
list(TRANSFORM archives REPLACE ".+" "${LLVM_LIBRARY_DIR}/libclang\\0.a")
list(JOIN archives , archives)
add_library(perfcast_no_polly STATIC ${PROJECT_SOURCE_DIR}/base/no_polly.cpp)
target_include_directories(perfcast_no_polly SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_target_properties(LLVMExtensions PROPERTIES INTERFACE_LINK_LIBRARIES perfcast_no_polly)
add_library(perfcast_clang INTERFACE)
target_link_libraries(perfcast_clang INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" perfcast_llvm)
perfcast_link_llvm(perfcast_clang coverage extensions frontenddriver frontendhlsl frontendopenmp lto option
                   passes windowsdriver)
