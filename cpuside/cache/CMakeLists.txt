perfcast_library(perfcast_advice
  SOURCES advise.cpp array_of_structs.cpp bank_conflict.cpp false_sharing.cpp host.cpp
          local_race.cpp local_reuse.cpp legality.cpp loop_interchange.cpp misaligned.cpp needless_transfer.cpp
          nest.cpp out_of_bounds.cpp padding.cpp private_array.cpp rules.cpp set_conflict.cpp
          strides.cpp tiling.cpp transfer_log.cpp uncoalesced.cpp work_group_size.cpp
  USES perfcast_threads perfcast_warp)
target_compile_options(perfcast_advice PRIVATE -O1)
