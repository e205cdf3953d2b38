# It goes into any program, so it needs nothing of libstdc++ or of a sanitizer. now: binding a
# function lazily is not safe in a signal handler.
add_library(perfcast_sampler SHARED log.cpp timers.cpp)
target_compile_options(perfcast_sampler PRIVATE
  -O2 -fno-exceptions -fno-sanitize=all -fno-sanitize=fuzzer-no-link -ftls-model=initial-exec)
target_link_options(perfcast_sampler PRIVATE
  -nostdlib++ -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete LINKER:-z,defs
  LINKER:--as-needed)
set_target_properties(perfcast_sampler PROPERTIES OUTPUT_NAME perfcast-sampler)
install(TARGETS perfcast_sampler LIBRARY DESTINATION lib)
