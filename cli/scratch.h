// A temporary folder for files that can be huge, so it is removed even if a signal ends perfcast.
// There can be one at a time.
#pragma once

#include <thread>

#include "base/files.h"

namespace perfcast::cli {

class Scratch {
 public:
  Scratch();
  ~Scratch();
  const base::Path& path() const { return folder_.path(); }

 private:
  base::TemporaryDirectory folder_;
  std::thread watcher_;
};

}  // namespace perfcast::cli
