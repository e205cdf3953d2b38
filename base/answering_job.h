// A job that writes its answers as lines, and is stopped if one takes too long.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/job.h"
#include "base/time_limit.h"

namespace perfcast::base {

class AnsweringJob {
 public:
  // The worker reads `input` on stdin and answers on stdout. Its stderr is kept for `finish`.
  AnsweringJob(Command command, const Launcher& launcher, std::string_view input);

  // Returns nothing once the worker has ended or the limit has passed.
  std::optional<std::string> next_line(TimeLimit& limit);
  bool timed_out() const { return timed_out_; }
  // Waits for the worker, or stops it if it has timed out. The result's `out` is empty.
  Output finish();

 private:
  Descriptor errors_;
  Descriptor answers_;
  std::optional<Job> job_;
  std::string pending_;
  bool timed_out_ = false;
};

}  // namespace perfcast::base
