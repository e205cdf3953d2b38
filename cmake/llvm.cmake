# perfcast_llvm and perfcast_clang: the shared libraries of LLVM 19, with their headers.
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_library(CLANG_LIBRARY clang-cpp HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(CLANG_RESOURCES ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR})

add_library(perfcast_llvm INTERFACE)
target_include_directories(perfcast_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(perfcast_llvm INTERFACE LLVM)
add_library(perfcast_clang INTERFACE)
target_link_libraries(perfcast_clang INTERFACE ${CLANG_LIBRARY} perfcast_llvm)
