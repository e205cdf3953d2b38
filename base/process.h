// Child processes, started from an argv and never through a shell.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/error.h"

namespace perfcast::base {

struct Command {
  std::vector<std::string> argv;
  std::map<std::string, std::string> environment;  // set on top of our own
  std::map<int, int> descriptors;                  // the child's number -> ours
  bool own_group = false;                          // a process group, with the child's id
  std::string directory;                           // by default, our own
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  // the one that ended the process, if any
  uint64_t peak_bytes = 0;

  bool ok() const { return code == 0 && signal == 0; }
  std::string describe() const;  // "exit status 1", "Segmentation fault"
};

// The program could not be started.
class SpawnError : public Error {
 public:
  SpawnError(const std::string& message, int cause) : Error(message), cause(cause) {}
  int cause;  // an errno value
};

// A running child process. The destructor kills it unless `wait` was called.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  ExitStatus wait();

 private:
  pid_t id_ = 0;
};

// Runs a program as if the shell had started it in our place: it has our standard streams, and a
// signal that is sent to us goes to it instead.
ExitStatus run_in_foreground(const Command& command);

struct Output {
  ExitStatus status;
  std::string out;
  std::string err;
};
Output run_and_capture(Command command);

}  // namespace perfcast::base
