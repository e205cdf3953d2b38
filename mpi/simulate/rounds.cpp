#include "mpi/simulate/rounds.h"

#include <algorithm>
#include <bit>
#include <map>

namespace perfcast::mpi {
namespace {

using Pattern = Trace::Pattern;

class Rounds {
 public:
  Rounds(uint32_t size, const Trace::Collective& collective,
         const std::function<void(std::span<const Trace::Message>)>& visit)
      : size_(size), root_(collective.root), bytes_(collective.bytes), visit_(visit) {}

  // With `grows`, a message holds the parts of its whole subtree.
  void tree(bool towards_root, bool grows) {
    for (int level = 0, levels = std::bit_width(size_ - 1); level < levels; ++level) {
      const uint32_t step = 1U << (towards_root ? level : levels - 1 - level);
      for (uint32_t parent = 0; parent + step < size_; parent += 2 * step) {
        const uint64_t bytes = bytes_ * (grows ? std::min(step, size_ - parent - step) : 1);
        add(parent + (towards_root ? step : 0), parent + (towards_root ? 0 : step), bytes);
      }
      end_round();
    }
  }

  void doubling_shifts(bool wraps, bool grows) {
    for (uint32_t step = 1; step < size_; step *= 2) {
      for (uint32_t from = 0; from < (wraps ? size_ : size_ - step); ++from)
        add(from, from + step, bytes_ * (grows ? std::min(step, size_ - step) : 1));
      end_round();
    }
  }

  // The ranks beyond a power of two hand their part in first, and get the result last.
  void butterfly() {
    const uint32_t core = std::bit_floor(size_);
    for (uint32_t extra = core; extra < size_; ++extra) add(extra, extra - core, bytes_);
    end_round();
    for (uint32_t step = 1; step < core; step *= 2) {
      for (uint32_t from = 0; from < core; ++from) add(from, from ^ step, bytes_);
      end_round();
    }
    for (uint32_t extra = core; extra < size_; ++extra) add(extra - core, extra, bytes_);
    end_round();
  }

  void pairwise() {
    for (uint32_t step = 1; step < size_; ++step) {
      for (uint32_t from = 0; from < size_; ++from) add(from, from + step, bytes_);
      end_round();
    }
  }

  void irregular(std::span<const Trace::Message> messages) {
    std::map<uint32_t, std::vector<Trace::Message>> by_distance;
    for (const Trace::Message& one : messages)
      by_distance[(one.to + size_ - one.from) % size_].push_back(one);
    for (const auto& [distance, round] : by_distance) visit_(round);
  }

 private:
  void add(uint32_t from, uint32_t to, uint64_t bytes) {
    round_.push_back({(from + root_) % size_, (to + root_) % size_, bytes, 0});
  }
  void end_round() {
    if (!round_.empty()) visit_(round_);
    round_.clear();
  }

  uint32_t size_;
  uint32_t root_;
  uint64_t bytes_;
  const std::function<void(std::span<const Trace::Message>)>& visit_;
  std::vector<Trace::Message> round_;
};

}  // namespace

void for_each_round(const Trace& trace, const Trace::Collective& collective,
                    const std::function<void(std::span<const Trace::Message>)>& visit) {
  Rounds rounds(trace.communicators[collective.communicator].size(), collective, visit);
  switch (collective.pattern) {
    case Pattern::barrier: return rounds.doubling_shifts(true, false);
    case Pattern::broadcast: return rounds.tree(false, false);
    case Pattern::reduce: return rounds.tree(true, false);
    case Pattern::all_reduce: return rounds.butterfly();
    case Pattern::scan: return rounds.doubling_shifts(false, false);
    case Pattern::gather: return rounds.tree(true, true);
    case Pattern::scatter: return rounds.tree(false, true);
    case Pattern::all_gather: return rounds.doubling_shifts(true, true);
    case Pattern::all_to_all: return rounds.pairwise();
    case Pattern::irregular:
      return rounds.irregular(std::span(trace.irregular_messages)
                                  .subspan(collective.first_message,
                                           collective.end_message - collective.first_message));
  }
}

}  // namespace perfcast::mpi
