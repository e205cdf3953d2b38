perfcast_library(perfcast_base
  SOURCES answering_job.cpp at_signal.cpp files.cpp fmt_library.cpp hash.cpp job.cpp job_runner.cpp
          json.cpp preload.cpp process.cpp progress.cpp text.cpp thread_team.cpp
  USES Threads::Threads nlohmann_json::nlohmann_json)
perfcast_library(perfcast_words SOURCES words.cpp USES perfcast_llvm)
