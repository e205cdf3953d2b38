// PERFCAST_VECTORISED compiles a free function once for each instruction set, and the loader picks
// the best one that this processor has.
//
// Such a function must use only pointers and numbers: Clang 19 forgets to emit the constructors and
// inline functions that nothing else calls.
#pragma once

#if defined(__x86_64__)
#define PERFCAST_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define PERFCAST_VECTORISED
#endif
