// A launch whose records are written out beforehand, so that the orders can be tested without a
// compiler or a driver.
#pragma once

#include <algorithm>
#include <functional>

#include "base/hash.h"
#include "sched/warp/simulate.h"

namespace perfcast::sched {

class ScriptedLaunch final : public trace::AccessSource {
 public:
  using Script = std::function<std::vector<trace::Record>(uint64_t group, uint32_t lane)>;
  static constexpr uint32_t global = 1;
  static constexpr uint32_t local = 2;

  ScriptedLaunch(uint64_t groups, uint32_t lanes) {
    kernel.regions = {
        {.name = "null"}, {.name = "data"}, {.space = trace::Space::local, .name = "tile"}};
    layout.range = {.global = {groups * lanes, 1, 1}, .local = {lanes, 1, 1}};
    layout.regions = {{}, {trace::pointer_to(global), 1 << 30}, {trace::pointer_to(local), 4096}};
    layout.local_bytes = 4096;
  }

  uint32_t add_site(trace::Op op, uint32_t region = 0) {
    const uint32_t number = kernel.sites.size();
    kernel.sites.push_back(
        {.op = op, .size = 4, .region = static_cast<int>(region), .first_ref = number});
    kernel.refs.push_back({number, region});
    return number;
  }
  trace::Record at(uint32_t site, uint64_t offset = 0) const {
    return trace::make_record(site, trace::pointer_to(kernel.sites[site].region) + offset);
  }
  Simulation run(const machines::Gpu& machine, const Options& options) {
    return simulate(*this, kernel, layout, machine, options, [](double /*done*/) {});
  }

  bool parallel() const override { return true; }
  void start(uint64_t /*open_groups*/, uint32_t /*quota*/) override {}
  std::unique_ptr<trace::GroupCursor> open(uint64_t group) override {
    return std::make_unique<Cursor>(*this, group);
  }

  trace::Kernel kernel;
  trace::LaunchLayout layout;
  Script script;
  uint32_t most_records = 3;  // a lane gives up to this many at a time, at random

 private:
  class Cursor final : public trace::GroupCursor {
   public:
    Cursor(const ScriptedLaunch& launch, uint64_t group) : launch_(launch), random_(group) {
      for (uint32_t lane = 0; lane < launch.layout.lanes(); ++lane)
        lanes_.push_back({launch.script(group, lane)});
    }

    trace::Chunk advance(std::span<const uint32_t> quota, unsigned /*thread*/) override {
      records_.assign(launch_.most_records * lanes_.size(), 0);
      counts_.assign(lanes_.size(), 0);
      if (std::ranges::all_of(lanes_, [](const Lane& lane) {
            return lane.waits || lane.next == lane.records.size();
          })) {
        for (Lane& lane : lanes_) lane.waits = false;
      }
      for (size_t i = 0; i < lanes_.size(); ++i) {
        Lane& lane = lanes_[i];
        const uint32_t most = quota[i] == 0 ? 0 : 1 + random_.below(launch_.most_records);
        while (counts_[i] < most && !lane.waits && lane.next < lane.records.size()) {
          const trace::Record record = records_[counts_[i]++ * lanes_.size() + i] =
              lane.records[lane.next++];
          lane.waits = launch_.kernel.sites[trace::site_of(record)].op == trace::Op::barrier;
        }
        if (lane.next == lane.records.size()) counts_[i] |= trace::Chunk::finished;
      }
      return {records_.data(), lanes_.size(), counts_};
    }

   private:
    struct Lane {
      std::vector<trace::Record> records;
      size_t next = 0;
      bool waits = false;
    };
    const ScriptedLaunch& launch_;
    base::Random random_;
    std::vector<Lane> lanes_;
    std::vector<trace::Record> records_;
    std::vector<uint32_t> counts_;
  };
};

}  // namespace perfcast::sched
