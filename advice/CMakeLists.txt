perfcast_library(perfcast_advice
  SOURCES advise.cpp bank_conflict.cpp local_race.cpp local_reuse.cpp misaligned.cpp
          needless_transfer.cpp out_of_bounds.cpp private_array.cpp rules.cpp set_conflict.cpp
          strides.cpp uncoalesced.cpp work_group_size.cpp
          false_sharing.cpp host.cpp
  USES perfcast_threads perfcast_warp)
target_compile_options(perfcast_advice PRIVATE -O1)
