// Files and folders that appear whole or not at all. Every function throws base::Error with the
// path and the system's reason.
#pragma once

#include "base/files.h"

namespace perfcast::base {

// A hidden temporary name beside the path, for a file or a folder. Whatever still has that name at
// the end is removed, even if perfcast is killed.
class Draft {
 public:
  explicit Draft(const Path& beside);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// Until `commit`, the path keeps what it had, even if the writer is killed or the disk is full. A
// link is followed, and a file that is replaced passes on its owner and permissions. A pipe or a
// device cannot be replaced, so it is written as it goes.
class OutputFile {
 public:
  explicit OutputFile(Path path);

  void write(std::string_view bytes) const { write_all(file_, bytes, path_); }
  void commit();

 private:
  Path path_;
  Path target_;                 // with links resolved; empty for a pipe or a device
  std::optional<Draft> draft_;  // once the file has a name
  Descriptor file_;
  bool replaces_ = false;
};

// Files that are written into `draft()` all appear at `commit`. The folder keeps its other files.
class OutputFolder {
 public:
  explicit OutputFolder(const Path& path);

  const Path& draft() const { return draft_.path(); }
  void commit();

 private:
  Path path_;
  Draft draft_;
};

}  // namespace perfcast::base
