// runtime.cl and Clang's opencl-c-base.h, compiled into the program.
#pragma once

#include <algorithm>

#include "base/embedded.h"

namespace perfcast::kernelpass {

std::span<const base::EmbeddedFile> embedded_files();

inline std::string_view embedded_file(std::string_view name) {
  return std::ranges::find(embedded_files(), name, &base::EmbeddedFile::name)->text;
}

}  // namespace perfcast::kernelpass
