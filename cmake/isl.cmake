# perfcast_isl, which is linked statically as LLVM is.
find_library(ISL_LIBRARY libisl.a REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
add_library(perfcast_isl INTERFACE)
target_link_libraries(perfcast_isl INTERFACE ${ISL_LIBRARY} ${GMP_LIBRARY})
