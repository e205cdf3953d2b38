# perfcast_isl. libLLVM exports Polly's copy of isl, which is another version with other integers.
# So ours is linked statically and hidden, and must come before LLVM on the linker's command line.
find_library(ISL_LIBRARY libisl.a REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
add_library(perfcast_isl INTERFACE)
target_link_options(perfcast_isl INTERFACE
  LINKER:--whole-archive,${ISL_LIBRARY},--no-whole-archive,--exclude-libs,libisl.a)
target_link_libraries(perfcast_isl INTERFACE ${GMP_LIBRARY})
