// The rules for one launch, and the sums and words that they share.
#pragma once

#include <functional>
#include <map>

#include "gpu/advice/advise.h"

namespace perfcast::advice {

using Findings = std::vector<Finding>;

Findings out_of_bounds(const Evidence& evidence);
Findings local_race(const Evidence& evidence);
Findings uncoalesced(const Evidence& evidence);
Findings misaligned(const Evidence& evidence);
Findings bank_conflict(const Evidence& evidence);
Findings local_reuse(const Evidence& evidence);
Findings set_conflict(const Evidence& evidence);
Findings work_group_size(const Evidence& evidence);
Findings private_array(const Evidence& evidence);

// A reference that the launch reached.
struct Access {
  uint32_t ref;
  uint32_t bytes;
  const trace::Site& site;
  const trace::Region& region;
  const sched::Traffic& traffic;
  const sched::AccessPattern& pattern;
  std::vector<sched::Request> warps;  // the studied ones

  uint64_t excess() const { return traffic.transactions - std::min(traffic.transactions, traffic.ideal); }
  // In bytes and without sign: between work-items, then between iterations, then between groups.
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

// None of the findings unless together they save this share of `whole`, and no trifle among them.
Findings if_they_matter(Findings findings, double share, uint64_t whole);

// At the access of the buffer that has the most weight.
Finding finding_at(const char* rule, const Buffer& buffer,
                   const std::function<uint64_t(const Access&)>& weight);

// "(3, 17)": a lane's global id, with as many numbers as the range has dimensions.
std::string work_item(const trace::LaunchLayout& layout, uint64_t group, uint32_t lane);
// "reads", "writes" or "updates".
const char* verb(trace::Op op);
// In backticks, since buffers have names such as `in` and `out`.
std::string ticked(const std::string& name);
// "8 elements", or "6 bytes" if that is no whole number of them.
std::string elements(uint64_t bytes, uint32_t element);
// "4.0"
std::string per_request(uint64_t count, const sched::Traffic& traffic);

}  // namespace perfcast::advice
