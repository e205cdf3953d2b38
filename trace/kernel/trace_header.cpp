#include "trace/kernel/trace_header.h"

#include "base/error.h"
#include "trace/kernel/json.h"
#include "trace/recording/launch_checks.h"

namespace perfcast::trace {
namespace {

void expect(bool holds, const char* what) {
  base::require(holds, "its header has an impossible {}", what);
}

void check_sites(const Kernel& kernel) {
  expect(kernel.sites.size() <= max_sites, "number of sites");
  size_t ref = 0;
  for (size_t number = 0; number < kernel.sites.size(); ++number) {
    const Site& site = kernel.sites[number];
    const bool any = site.region == Site::any_region;
    expect(site.op <= Op::next_iteration && site.size <= max_access_bytes &&
               site.instructions < 1 << 24 &&
               (any ? site.is_access() : static_cast<size_t>(site.region) < kernel.regions.size()),
           "site");
    expect(site.size > 0 || !site.is_access() ||
               (!any && kernel.regions[site.region].space == Space::image),
           "access");
    expect(site.first_ref == ref, "reference");
    for (size_t region = 0; region < (any ? kernel.regions.size() : 1); ++region, ++ref) {
      expect(ref < kernel.refs.size() && kernel.refs[ref].site == number &&
                 kernel.refs[ref].region == (any ? region : site.region),
             "reference");
    }
  }
  expect(ref == kernel.refs.size(), "number of references");
}

void check(const ReplayedLaunch& launch) {
  const Kernel& kernel = launch.kernel;
  const LaunchLayout& layout = launch.layout;
  expect(launch.verdict.status <= Status::ran, "status");
  if (layout.regions.empty()) return;  // it was not run
  check_range(layout.range);
  expect(layout.regions.size() == kernel.regions.size() && kernel.regions.size() <= max_regions,
         "number of regions");
  expect(layout.local_bytes <= max_local_bytes, "amount of local memory");
  for (size_t i = 0; i < layout.regions.size(); ++i) {
    const Placement& placement = layout.regions[i];
    const Space space = kernel.regions[i].space;
    expect(space <= Space::private_memory &&
               (space == Space::image) == (placement.pixel_bytes > 0) &&
               placement.pixel_bytes <= max_access_bytes &&
               span_fits(placement.address, placement.size,
                         space == Space::local ? layout.local_bytes : max_address),
           "region");
  }
  for (const MemoryUse& use : layout.history)
    expect(span_fits(use.address, use.size, max_address), "history");
  check_sites(kernel);
}

// The library would cast any fraction, however large, to the integer that is asked for.
void check_fractions(const base::Json& json, std::string_view key) {
  expect(!json.is_number_float() || key == "seconds" || key == "largest_error", "value");
  if (!json.is_structured()) return;
  for (const auto& item : json.items()) check_fractions(item.value(), item.key());
}

// These members have other names than the keys under which format 1 stores them.
constexpr std::pair<const char*, const char*> stored_keys[] = {
    {"refs", "ports"},
    {"first_ref", "first_port"},
    {"affects_accesses", "steers"},
    {"declared_type", "declared"},
    {"stored_type", "stored"},
    {"waits_for_loads", "waits"},
    {"unrolling_hides_wait", "overlaps"},
    {"max_extra_records", "overshoot"},
    {"emulated_machine", "posed_as"},
};

// Replaces those names by their keys, or the keys by the names, at every depth.
void swap_keys(base::Json& json) {
  if (!json.is_structured()) return;
  for (base::Json& part : json) swap_keys(part);
  for (auto [from, to] : stored_keys) {
    if (json.contains(to)) std::swap(from, to);
    if (!json.contains(from)) continue;
    json[to] = std::move(json[from]);
    json.erase(from);
  }
}

}  // namespace

std::string to_header(const ReplayedLaunch& launch) {
  base::Json json = launch;
  for (const char* part : {"kernel", "device"}) swap_keys(json[part]);
  return base::to_text(json);
}

ReplayedLaunch from_header(std::string_view text) try {
  base::Json json = base::parse_json(text);
  check_fractions(json, "");
  for (const char* part : {"kernel", "device"})
    if (json.contains(part)) swap_keys(json[part]);
  auto launch = json.get<ReplayedLaunch>();
  check(launch);
  return launch;
} catch (const base::Json::exception& error) {
  base::fail("its header cannot be read: {}", error.what());
}

}  // namespace perfcast::trace
