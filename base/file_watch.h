// Which files a piece of work depends on, as the kernel sees it: headers, compilers, libraries,
// scripts and data alike, whichever program opens them.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace perfcast::base {

struct UsedFiles {
  // By absolute path, whether or not the file is there: true if it was opened, and false if it was
  // only asked about. What the work itself created is left out.
  std::map<std::string, bool> opened;
  std::string doubt;  // why the list cannot be relied on, if so
};

// Runs `work` in a thread that seccomp watches, with every process that it starts. Each call that
// takes a path costs them some microseconds more, and setuid programs get no privileges.
UsedFiles watch_files(const std::function<void()>& work);

}  // namespace perfcast::base
