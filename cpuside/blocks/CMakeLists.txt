find_library(CAPSTONE_LIBRARY capstone REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)

perfcast_library(perfcast_blocks COLD *.cpp profile/*.cpp report/*.cpp sampling/*.cpp suite/*.cpp
  USES perfcast_chart)
target_link_libraries(perfcast_blocks PRIVATE perfcast_jobs perfcast_llvm perfcast_words
                      tomlplusplus::tomlplusplus ${CAPSTONE_LIBRARY})
perfcast_page(perfcast_blocks perfcast::blocks::page_script report/page/main.js)

add_subdirectory(runtime)
add_dependencies(perfcast_blocks perfcast_sampler)
