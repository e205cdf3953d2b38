/* The table of sites that the test programs share, as the rewriter would have written it. */
#pragma once

#include "cpuside/cache/runtime/cache_prelude.h"

#ifndef PFC_UNIT
#define PFC_UNIT 7
#endif

/* A site's line is its number plus one. */
enum { load_a, load_b, store_c, update_c, copy_to, copy_from, allocate };
#define SITES                                                            \
  "\"sites\":["                                                          \
  "{\"op\":\"load\",\"file\":\"t.c\",\"line\":1,\"variable\":\"a\"},"    \
  "{\"op\":\"load\",\"file\":\"t.c\",\"line\":2,\"variable\":\"b\"},"    \
  "{\"op\":\"store\",\"file\":\"t.c\",\"line\":3,\"variable\":\"c\"},"   \
  "{\"op\":\"update\",\"file\":\"t.c\",\"line\":4,\"variable\":\"c\"},"  \
  "{\"op\":\"store\",\"file\":\"t.c\",\"line\":5,\"variable\":\"to\"},"  \
  "{\"op\":\"load\",\"file\":\"t.c\",\"line\":6,\"variable\":\"from\"}," \
  "{\"op\":\"allocation\",\"file\":\"t.c\",\"line\":7}],"                \
  "\"untraced\":[{\"file\":\"t.c\",\"line\":9,\"reason\":\"inside qsort\"}]"
