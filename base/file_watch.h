// Which files a piece of work depends on, as the kernel sees it: headers, compilers, libraries,
// scripts and data alike, whichever program opens them.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace perfcast::base {

struct UsedFiles {
  // Keyed by absolute path, whether or not the file exists: true if it was opened, and false if it
  // was only looked up, as by stat. Files that the work itself created are left out.
  std::map<std::string, bool> opened;
  std::string doubt;  // why the list is unreliable; empty if it is reliable
};

// Runs `work` in a thread that seccomp watches, along with every process that it starts. Each
// system call that takes a path costs a few microseconds more, and setuid has no effect.
UsedFiles watch_files(const std::function<void()>& work);

}  // namespace perfcast::base
