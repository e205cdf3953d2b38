find_package(tomlplusplus 3.3 REQUIRED)

perfcast_library(perfcast_machines
  SOURCES calibrate/fit.cpp calibrate/loops.cpp calibrate/measure.cpp
          cluster_reader.cpp core_reader.cpp cpu_reader.cpp erm_options.cpp gpu_reader.cpp levels.cpp
          reader.cpp settings.cpp this_cpu.cpp
  USES perfcast_base)
target_link_libraries(perfcast_machines PRIVATE tomlplusplus::tomlplusplus)
file(GLOB presets CONFIGURE_DEPENDS presets/*.toml)
perfcast_embed(perfcast_machines perfcast::machines::preset_files ${presets})
target_compile_options(perfcast_machines PRIVATE ${PERFCAST_COLD})
# It shuffles millions of lines.
set_source_files_properties(calibrate/measure.cpp PROPERTIES COMPILE_OPTIONS -O2)
