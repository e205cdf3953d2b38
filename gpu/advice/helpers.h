// The sums and the words that the rules for kernels share.
#pragma once

#include <functional>

#include "gpu/advice/advise.h"

namespace perfcast::gpu {

using report::as_code;
using report::elements;

// A reference that the launch reached.
struct Access {
  uint32_t ref;
  uint32_t bytes;
  const trace::Site& site;
  const trace::Region& region;
  const sched::Traffic& traffic;
  const sched::AccessPattern& pattern;
  std::vector<sched::Request> warps;  // those of the sampled work-groups

  uint64_t excess() const {
    return traffic.transactions - std::min(traffic.transactions, traffic.ideal);
  }
  // Absolute strides in bytes: between work-items, then between iterations, then between groups.
  std::vector<uint64_t> strides() const;
};
using Buffer = std::vector<Access>;  // one region's, never empty

std::vector<Buffer> buffers_in(trace::Space space, const Evidence& evidence);
sched::Traffic traffic_of(const Buffer& buffer);
sched::RequestCosts request_costs(const Evidence& evidence);
// What the launch's requests to global memory move, in bytes; and those to local memory too.
uint64_t global_traffic(const Evidence& evidence);
uint64_t all_traffic(const Evidence& evidence);

// A change of layout: `padding` bytes after every `row` bytes, and all moved on by `shift`.
struct Relayout {
  uint64_t row = 0;
  uint64_t padding = 0;
  uint64_t shift = 0;
};
// The sectors or wavefronts that the access would take in the whole launch afterwards.
double cost_after(const Relayout& change, const Access& access, const Evidence& evidence);
// The share of its excess sectors that come from gaps between lanes, and not from alignment.
double scattered_share(const Access& access, const Evidence& evidence);

// A finding at the line whose accesses to the buffer have the most weight.
Finding finding_at(const Rule& rule, const Buffer& buffer,
                   const std::function<uint64_t(const Access&)>& weight);

// "(3, 17)": a lane's global id, with as many numbers as the range has dimensions.
std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane);
const char* name_of(sched::OccupancyLimit limit);
// "reads", "writes" or "updates".
const char* verb(trace::Op op);
// "4.0"
std::string per_request(uint64_t count, const sched::Traffic& traffic);

}  // namespace perfcast::gpu
