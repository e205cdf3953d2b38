perfcast_library(perfcast_kernelpass
  SOURCES builtins.cpp c_types.cpp compile.cpp dependences.cpp expressions.cpp frontend.cpp
          instrument.cpp lower.cpp optimise.cpp place.cpp printer.cpp prototypes.cpp regions.cpp serialise.cpp
          sites.cpp
  USES perfcast_trace)
target_link_libraries(perfcast_kernelpass PRIVATE perfcast_clang perfcast_words)
target_compile_options(perfcast_kernelpass PRIVATE ${PERFCAST_COLD})
perfcast_embed(perfcast_kernelpass perfcast::kernelpass::embedded_files
  runtime.cl ${CLANG_RESOURCES}/include/opencl-c-base.h)
