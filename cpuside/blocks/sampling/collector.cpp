#include "cpuside/blocks/sampling/collector.h"

namespace perfcast::blocks {
namespace {

std::string path_of(const std::string& name) {
  if (name == "[vdso]") return name;
  const bool is_file = name.starts_with('/') && !name.starts_with("//") &&
                       !name.starts_with("/memfd:") && !name.starts_with("/dev/zero");
  return is_file ? name : "[anonymous]";
}

}  // namespace

uint32_t SampleCollector::object(const std::string& path, const std::string& build_id) {
  const auto [entry, added] = numbers_.try_emplace({path, build_id}, objects_.size());
  if (added) objects_.push_back({path, build_id});
  return entry->second;
}

void SampleCollector::map(uint32_t process, uint64_t start, uint64_t size, uint64_t offset,
                          const std::string& name, const std::string& build_id) {
  const uint64_t end = start + size;
  if (end <= start) return;
  auto& mappings = processes_[process].mappings;
  const auto cut = [&](uint64_t address) {
    const auto next = mappings.lower_bound(address);
    if (next == mappings.begin()) return;
    auto& [from, before] = *std::prev(next);
    if (before.end <= address) return;
    mappings[address] = {before.end, {before.place.object, before.place.offset + address - from}};
    before.end = address;
  };
  cut(start);
  cut(end);
  mappings.erase(mappings.lower_bound(start), mappings.lower_bound(end));
  mappings[start] = {end, {object(path_of(name), build_id), offset}};
}

void SampleCollector::fork(uint32_t parent, uint32_t child) {
  const auto found = processes_.find(parent);
  Process copy;
  if (found != processes_.end()) copy.mappings = found->second.mappings;
  processes_[child] = std::move(copy);
}

void SampleCollector::start_thread(uint32_t process, uint32_t thread) {
  processes_[process].threads.insert(thread);
}

void SampleCollector::end_thread(uint32_t process, uint32_t thread) {
  std::set<uint32_t>& threads = processes_[process].threads;
  if (threads.erase(thread) > 0 && threads.empty()) forget(process);
}

CodeLocation SampleCollector::location_of(const Process& process, uint64_t address) {
  const auto next = process.mappings.upper_bound(address);
  if (next == process.mappings.begin() || std::prev(next)->second.end <= address)
    return {object("[unknown]")};
  const auto& [start, mapping] = *std::prev(next);
  if (objects_[mapping.place.object].path.starts_with('[')) return {mapping.place.object};
  return {mapping.place.object, mapping.place.offset + address - start};
}

void SampleCollector::add(uint32_t process, std::span<const uint64_t> stack, double weight) {
  std::vector<CodeLocation> places;
  for (const uint64_t address : stack) {
    places.push_back(location_of(processes_[process], address));
    // Without frame pointers, what follows is not a stack at all.
    if (objects_[places.back().object].path == "[unknown]") break;
  }
  count(places, weight);
}

void SampleCollector::count(const std::vector<CodeLocation>& stack, double weight) {
  auto& total = totals_[stack];
  total = {total.first + 1, total.second + weight};
}

Samples SampleCollector::samples() const {
  Samples all{.objects = objects_};
  for (const auto& [stack, total] : totals_)
    all.samples.push_back({stack, total.first, total.second});
  return all;
}

}  // namespace perfcast::blocks
