perfcast_library(perfcast_kernelpass COLD *.cpp USES perfcast_trace)
target_link_libraries(perfcast_kernelpass PRIVATE perfcast_clang perfcast_words)
perfcast_embed(perfcast_kernelpass perfcast::kernelpass::embedded_files
  runtime.cl ${CLANG_RESOURCES}/include/opencl-c-base.h)
