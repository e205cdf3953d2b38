#include "gpu/worker/protocol.h"

#include "base/thread_team.h"
#include "trace/kernel/json.h"

// Both ends are of one build, so every field is always there.
#define PERFCAST_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

namespace perfcast::trace {
PERFCAST_FIELDS(Image, type, channel_order, channel_type, pixel_bytes, extent)
PERFCAST_FIELDS(Memory, address, size, before, after, image, svm_address)
PERFCAST_FIELDS(Argument, kind, bytes, memory, offset, size, interior)
PERFCAST_FIELDS(Launch, kernel, range, arguments, memories, history, not_checkable)
}  // namespace perfcast::trace

namespace perfcast::machines {
PERFCAST_FIELDS(CacheLevel, name, size, ways, line, sector, policy, victims, write, write_fetch,
                index, xor_bits, slices, copies, host_fill, latency, jitter, mshrs, in_flight_hits,
                bytes_per_cycle)
PERFCAST_FIELDS(LocalMemory, size, banks, bank_bytes, latency, reserved, carveouts)
PERFCAST_FIELDS(Gpu, sms, warp_width, max_warps, max_groups, max_group_size, registers,
                register_unit, scheduler, burst, unroll, issue_width, sector, images_use_l1,
                clock_mhz, single_lanes, double_lanes, local, levels, dram_latency,
                dram_gb_per_second)
}  // namespace perfcast::machines

namespace perfcast::cachesim {
PERFCAST_FIELDS(LevelCounts, read_hits, read_misses, write_hits, write_misses, write_backs, cold,
                capacity, conflict, in_flight)
PERFCAST_FIELDS(DramCounts, read_bytes, write_bytes)
PERFCAST_FIELDS(ReuseHistogram, reads, beyond)
}  // namespace perfcast::cachesim

namespace perfcast::sched {
PERFCAST_FIELDS(Options, order, seed, registers, threads, warm, reuse, sample, all_races, points)
PERFCAST_FIELDS(Traffic, accesses, requests, cost, ideal, lines, levels, dram)
PERFCAST_FIELDS(Fault, ref, count, group, lane, offset)
PERFCAST_FIELDS(Race, sites, lanes, group, region, offset)
PERFCAST_FIELDS(Occupancy, groups, warps_per_group, limited_by, too_large, l1_bytes)
PERFCAST_FIELDS(Bound, resource, seconds)
PERFCAST_FIELDS(StageTimes, replay, coalescing, first_level, shared_levels)
PERFCAST_FIELDS(Request, ref, group, first_lane, offsets)
PERFCAST_FIELDS(PlottedRequest, request, position, in_overview)
PERFCAST_FIELDS(PlottedGroup, group, kept, complete)
PERFCAST_FIELDS(AccessSample, requests, accesses, kept, groups)
PERFCAST_FIELDS(Simulation, refs, occupancy, groups, simulated_groups, late_write_bytes, faults,
                races, reuse, bounds, stages, examples, sample)
}  // namespace perfcast::sched

namespace perfcast::advice {
PERFCAST_FIELDS(Saving, amount, unit, bytes)
PERFCAST_FIELDS(Finding, rule, file, line, buffer, evidence, change, saving)
}  // namespace perfcast::advice

namespace perfcast::cli {

PERFCAST_FIELDS(Task, launch, recorded, stored_offset, stored_size, trace_output, points)
PERFCAST_FIELDS(OriginalText, text, options)
PERFCAST_FIELDS(Assignment, input, stored, source, has_prototypes, build_options, originals,
                header_root, driver_cache, device, count_only, tolerance, machines, options, tasks)
PERFCAST_FIELDS(Answer, kind, text, progress, launch, simulations, advice, replay_seconds)

unsigned default_threads() { return std::min(base::available_processors(), 16U); }

// CBOR, unlike JSON text, carries paths and sources that are not UTF-8 as they are.
std::string encode(const Assignment& assignment) {
  std::string bytes;
  base::Json::to_cbor(assignment, bytes);
  return bytes;
}

Assignment decode_assignment(const std::string& bytes) { return base::Json::from_cbor(bytes); }

std::string encode(const Answer& answer) { return base::to_text(base::Json(answer)); }

Answer decode_answer(const std::string& line) { return base::Json::parse(line); }

}  // namespace perfcast::cli
