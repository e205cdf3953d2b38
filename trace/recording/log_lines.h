// The lines of one process's log, as JSON text and back. Times are seconds since that process
// began to record, and ids mean something only within its log.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "trace/recording/recording.h"

namespace perfcast::trace {

struct ProcessLine {
  uint64_t pid = 0;
  uint64_t began = 0;  // in nanoseconds since 1970
};

struct ProgramLine {
  uint32_t id = 0;
  Program program;
};

// Written before the kernel may start. `launch.program` is a ProgramLine's id.
struct LaunchLine {
  uint64_t id = 0;
  Launch launch;
};

// Written before the app may see that the kernel has ended.
struct OutcomeLine {
  uint64_t launch = 0;
  std::vector<BlobId> after;  // one for each Memory, or none
  std::optional<double> seconds;
  std::string not_checkable;
  uint64_t workload = 0;  // replaces the launch's, now that its duration is known
};

using LogLine = std::variant<ProcessLine, ProgramLine, LaunchLine, OutcomeLine, Event>;

// Both end with a newline.
void append_line(std::string& log, const LogLine& line);
std::string encode_line(const LogLine& line);
// Takes a line without its newline. Checks its checksum and the type and range of each field, but
// not whether fields agree. Throws base::Error. Empty for a kind of line that it does not know.
std::optional<LogLine> decode_line(std::string_view text);

}  // namespace perfcast::trace
