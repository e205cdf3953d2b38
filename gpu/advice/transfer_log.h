// Follows one process's events with what is known of each buffer's content, and finds the transfers
// that change nothing. Whatever may have changed a buffer makes its content unknown.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "trace/recording/history.h"

namespace perfcast::gpu {

struct Span {
  uint64_t address = 0;
  uint64_t size = 0;

  bool overlaps(const Span& other) const {
    return address < other.address + other.size && other.address < address + size;
  }
  auto operator<=>(const Span&) const = default;
};

enum class Waste : uint8_t { same_upload, new_copy, round_trip, overwritten, same_download };

struct WastedTransfers {
  Span span;
  Waste waste;
  uint64_t transfers = 0;
  bool always = false;  // the app makes no other such transfer, beyond the first, that it needs
};

struct TransferLog {
  std::vector<WastedTransfers> wasted;
  uint64_t moved = 0;  // bytes, in all
};

// By a Workload's family: the arguments through which its kernel's code cannot write.
using ReadOnlyArguments = std::map<uint64_t, std::set<size_t>>;

TransferLog follow_transfers(const trace::History& history, const ReadOnlyArguments& read_only);

}  // namespace perfcast::gpu
