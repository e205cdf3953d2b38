find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_library(CLANG_LIBRARY clang-cpp HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)

perfcast_library(perfcast_kernelpass
  SOURCES builtins.cpp c_types.cpp compile.cpp dependences.cpp expressions.cpp frontend.cpp
          instrument.cpp lower.cpp optimise.cpp place.cpp printer.cpp regions.cpp serialise.cpp
          sites.cpp
  USES perfcast_trace)
target_include_directories(perfcast_kernelpass SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(perfcast_kernelpass PRIVATE ${CLANG_LIBRARY} LLVM)
target_compile_options(perfcast_kernelpass PRIVATE ${PERFCAST_COLD})
perfcast_embed(perfcast_kernelpass perfcast::kernelpass::embedded_files
  runtime.cl ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h)
