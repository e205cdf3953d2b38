// A host trace with every loop unrolled, for tests to look at.
#pragma once

#include <set>

#include "trace/host/host.h"

namespace perfcast::cache {

using namespace trace;

struct TracedAccess {
  uint64_t address;
  uint32_t line;  // of its site; zero for a barrier
  uint32_t size;

  auto operator<=>(const TracedAccess&) const = default;
};

using Phase = std::map<uint32_t, std::vector<TracedAccess>>;  // by thread

struct Reading {
  HostProcess process;
  std::vector<Phase> phases;
  uint64_t accesses = 0;
  std::map<size_t, uint64_t> by_period;  // the accesses in loops
  std::map<uint32_t, uint64_t> by_line;
  std::map<uint32_t, std::set<uint32_t>> objects_of;  // each line

  // Without `unroll`, the phases' lists of accesses stay empty.
  explicit Reading(HostTrace& trace, bool unroll = true) {
    for (std::vector<HostCursor*> cursors; !(cursors = trace.next_phase()).empty();) {
      Phase& phase = phases.emplace_back();
      for (HostCursor* cursor : cursors) {
        std::vector<TracedAccess>& list = phase[cursor->thread()];
        while (const std::optional<HostRun> run = cursor->next()) {
          count(trace.process(), *run);
          if (unroll) append(trace.process(), *run, list);
        }
      }
    }
    process = trace.process();
  }

 private:
  void count(const HostProcess& known, const HostRun& run) {
    accesses += run.iterations * run.streams.size();
    if (run.iterations > 1) by_period[run.streams.size()] += run.iterations * run.streams.size();
    for (const HostStream& stream : run.streams) {
      const HostReference& ref = known.refs.at(stream.ref);
      const uint32_t line = known.sites.at(ref.site).line;
      by_line[line] += run.iterations;
      objects_of[line].insert(ref.object);
    }
  }

  static void append(const HostProcess& known, const HostRun& run,
                     std::vector<TracedAccess>& list) {
    for (uint64_t i = 0; i < run.iterations; ++i) {
      for (const HostStream& stream : run.streams) {
        const HostReference& ref = known.refs[stream.ref];
        list.push_back({stream.address + i * stream.stride, known.sites[ref.site].line, ref.size});
      }
    }
    if (run.then_barrier) list.push_back({});
  }
};

}  // namespace perfcast::cache
