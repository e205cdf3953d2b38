perfcast_library(perfcast_analysis COLD *.cpp diff/*.cpp exports/*.cpp machines/*.cpp report/*.cpp
  USES perfcast_cache_model perfcast_gpu)
foreach(folder diff machines report)
  perfcast_page(perfcast_analysis perfcast::analysis::${folder}_script ${folder}/page/main.js)
endforeach()
