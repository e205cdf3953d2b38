// One process's exact counts. The writer keeps them in a shared mapping of their file, so counting
// costs no system call and nothing is lost to SIGKILL, _exit or exec.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/recording/recording.h"

namespace perfcast::trace {

struct Counters {
  uint64_t count = 0;
  uint64_t bytes = 0;  // for launches, their packed Workload
  uint64_t timed = 0;
  uint64_t nanoseconds = 0;
};

// The start of the file.
struct TotalsHeader {
  std::array<char, 8> magic{};
  uint64_t entries = 0;    // kernels, ranges and workloads
  uint64_t log_bytes = 0;  // the log is at least this long
  uint32_t stopped = 0;    // 1 if the recorder gave up while the app ran on
  uint32_t pending = 0;    // launches to be recorded in full that are not in the log yet
  std::array<Counters, static_cast<size_t>(Event::Kind::launch)> events{};  // by Event::Kind
};

// Not thread-safe, though different threads may write different fields. Throws base::Error.
class TotalsWriter {
 public:
  // Claims the next process number in the recording.
  explicit TotalsWriter(const base::Path& recording);
  TotalsWriter(const TotalsWriter&) = delete;
  TotalsWriter& operator=(const TotalsWriter&) = delete;
  ~TotalsWriter();

  uint32_t process() const { return process_; }
  TotalsHeader& header() const { return *header_; }
  // Adds an entry. The reference is valid as long as the writer.
  Counters& add(std::string_view kernel, const Range& range, uint64_t workload = 0);

 private:
  void grow(const base::Descriptor& file);

  base::Path path_;
  uint32_t process_ = 0;
  TotalsHeader* header_ = nullptr;
  std::vector<char*> chunks_;
  size_t used_ = 0;  // of the last chunk
};

struct Totals {
  TotalsHeader header;
  std::vector<LaunchTotal> launches;
  std::vector<uint64_t> workloads;  // packed, one for each of `launches`
};

// Throws base::Error if the file is missing or damaged.
Totals read_totals(const base::Path& recording, uint32_t process);

}  // namespace perfcast::trace
