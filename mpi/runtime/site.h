// How an MPI call learns where it comes from.
#pragma once

#include <strings.h>

#include <cstring>

// "send halo.c:40". Set just before a call by the rewriter or the pass plugin.
extern "C" [[gnu::visibility("default")]] __thread const char* perfcast_mpi_tag;

namespace perfcast::instrument {

// Of a Fortran binding, which calls the C function in its turn.
inline thread_local const void* fortran_caller = nullptr;

// "file:line". Null if the tag was left by another call than this one, which is then untagged.
inline const char* place_in(const char* tag, const char* call) {
  const char* name = std::strchr(call, '_');
  if (tag == nullptr || name == nullptr) return nullptr;
  size_t length = std::strlen(++name);
  if (name[length - 1] == '_') --length;  // Fortran's
  return ::strncasecmp(tag, name, length) == 0 && tag[length] == ' ' ? tag + length + 1 : nullptr;
}

}  // namespace perfcast::instrument
