#include "trace/host/file.h"

#include <fmt/ranges.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "trace/recording/blobs.h"

namespace perfcast::trace {
namespace {

namespace format = host_format;
using format::Area;

constexpr size_t largest_table = 256 << 20;
constexpr size_t most_problems = 20;
constexpr size_t most_threads = 1 << 22;

template <class T>
T from_bytes(std::string_view bytes) {
  T value;
  base::require(bytes.size() >= sizeof value, "it is cut short");
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

HostObject::Kind kind_of(const format::Region& region) {
  using Kind = HostObject::Kind;
  if (region.largest > 0) return Kind::heap;
  switch (region.area) {
    case Area::module:
    case Area::tls: return Kind::global;
    case Area::heap: return Kind::heap;
    case Area::stack:
    case Area::arguments: return Kind::stack;
    default: return Kind::other;
  }
}

HostSite called_from(HostSite site, const HostSite& call) {
  if (!site.in_library) {
    if (!call.takes_caller) site.callers = {{call.file, call.line, call.function}};
    return site;
  }
  if (site.inlined.empty() || site.inlined.back().line != site.line)
    site.inlined.push_back({site.file, site.line, site.function});
  site.file = call.file;
  site.line = call.line;
  site.function = call.function;
  site.text = call.text;
  site.variable = site.op == HostOp::allocation ? call.variable : "";
  site.loops.clear();
  site.record_bytes = 0;
  site.in_library = false;
  return site;
}

}  // namespace

HostTraceFile::HostTraceFile(const base::Path& recording, const base::Path& name,
                             std::function<bool()> running)
    : recording_(recording),
      name_(name),
      running_(std::move(running)),
      file_(std::in_place, recording, name) {
  std::array<char, format::first_line.size()> buffer;
  const std::string_view line = file_->read(buffer);
  base::require(line == format::first_line || !line.starts_with("perfcast-host ") ||
                    line.size() < buffer.size(),
                "{} has a format that this perfcast does not know; use a newer perfcast",
                file_->path().string());
  try {
    base::require(line == format::first_line, "it does not have a host trace's header");
    if (!running_) read_chunks(false);
  } catch (const base::Error& error) {
    add_problem(fmt::format("{}, so the rest was left out", error.what()));
  }
  if (!running_) finish();
  while (running_ && busy_threads_ == 0) read_more();
  sites_.clear();
}

void HostTraceFile::finish() {
  running_ = nullptr;
  std::ranges::sort(process_.untraced);
  process_.untraced.erase(std::ranges::unique(process_.untraced).begin(), process_.untraced.end());
  if (busy_threads_ > 1 || !layout_.fits()) layout_.pack(end_.has_value());
  process_.notes = layout_.notes();
  add_notes_and_problems();
  file_.reset();
  context_.reset();
}

void HostTraceFile::read_more() {
  const bool runs = running_();
  const uint64_t chunks = chunks_;
  const size_t units = units_.size();
  file_.emplace(recording_, name_);
  read_chunks(runs);
  base::require(busy_threads_ <= 1 && layout_.fits() && (refs_.empty() || units_.size() == units) &&
                    list_host_traces(recording_).size() == 1,
                "it can be read only as a whole");
  if (!runs) return finish();
  if (chunks_ == chunks) std::this_thread::sleep_for(poll_interval);
}

bool HostTraceFile::has_chunk(const std::vector<Chunk>& chunks, size_t index) {
  while (running_ && (index == chunks.size() || !running_())) read_more();
  return index < chunks.size();
}

void HostTraceFile::add_problem(std::string_view problem) {
  std::vector<std::string>& all = process_.problems;
  const std::string text = base::printable(
      fmt::format("{} is damaged: {}; record again", (recording_ / name_).string(), problem));
  if (all.size() < most_problems && std::ranges::count(all, text) == 0) all.push_back(text);
}

void HostTraceFile::read_chunks(bool may_grow) {
  std::string bytes;
  for (uint64_t offset = next_chunk_; offset < file_->size(); next_chunk_ = offset, ++chunks_) {
    std::array<char, sizeof(format::ChunkHeader)> buffer;
    if (may_grow && offset + buffer.size() > file_->size()) return;
    file_->seek(offset);
    const auto header = from_bytes<format::ChunkHeader>(file_->read(buffer));
    base::require(header.check == header.expected_check(), "no chunk begins at byte {}", offset);
    const Chunk chunk{offset + sizeof header, header.bytes};
    offset = chunk.offset + chunk.bytes;
    if (may_grow && offset > file_->size()) return;
    base::require(offset <= file_->size(), "it is cut short");
    switch (header.kind) {
      case format::Chunk::process:
        unpack(chunk, format::max_chunk_bytes, bytes);
        add_process(bytes);
        break;
      case format::Chunk::unit:
        unpack(chunk, largest_table, bytes);
        add_unit(header.number, bytes);
        break;
      case format::Chunk::facts:
        unpack(chunk, format::max_chunk_bytes, bytes);
        add_facts(bytes);
        break;
      case format::Chunk::items:
        base::require(threads_.contains(header.number), "a chunk belongs to no thread");
        if (threads_[header.number].chunks.empty()) ++busy_threads_;
        threads_[header.number].chunks.push_back(chunk);
        item_bytes_ += chunk.bytes;
        break;
    }
  }
}

void HostTraceFile::unpack(const Chunk& chunk, size_t most_bytes, std::string& bytes) {
  if (!file_) file_.emplace(recording_, name_);
  if (!context_) context_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  base::require(chunk.bytes <= ZSTD_compressBound(most_bytes), "a chunk is too large");
  packed_.resize(chunk.bytes);
  file_->seek(chunk.offset);
  const std::string_view frame = file_->read(packed_);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  base::require(size <= most_bytes && size / ZSTD_BLOCKSIZE_MAX <= frame.size() / 4,
                "the chunk at byte {} has an impossible size", chunk.offset);
  bytes.resize(size);
  base::require(
      ZSTD_decompressDCtx(context_.get(), bytes.data(), size, frame.data(), frame.size()) == size,
      "the chunk at byte {} cannot be unpacked", chunk.offset);
}

void HostTraceFile::read_items(const Chunk& chunk, std::string& items) {
  item_bytes_read_ += chunk.bytes;
  unpack(chunk, format::max_chunk_bytes, items);
  if (item_bytes_read_ == item_bytes_) file_.reset();
}

void HostTraceFile::add_process(std::string_view bytes) {
  const auto process = from_bytes<format::Process>(bytes);
  began_ = process.began;
  if (process.rank >= 0) process_.rank = process.rank;
  process_.command = bytes.substr(sizeof process);
}

uint32_t HostTraceFile::intern(HostSite site) {
  const auto [entry, inserted] =
      sites_.try_emplace(to_json_text({.sites = {site}}), process_.sites.size());
  if (inserted) process_.sites.push_back(std::move(site));
  return entry->second;
}

void HostTraceFile::add_unit(uint32_t number, const std::string& bytes) {
  narrowed_ |= from_bytes<char>(bytes) != 0;
  HostUnit unit = host_unit_from(bytes.substr(1));
  std::vector<uint32_t> sites;
  for (HostSite& site : unit.sites) {
    const bool calls = site.op == HostOp::call;
    sites.push_back(intern(std::move(site)));
    if (calls) calls_[caller_key(number, sites.size() - 1)] = sites.back();
  }
  process_.has_source_counts |= !unit.compiled && !sites.empty();
  process_.program_flags = units_.empty() ? unit.program_flags : std::nullopt;
  process_.files.insert(process_.files.end(), unit.files.begin(), unit.files.end());
  if (units_.try_emplace(number, sites).first->second != sites) {
    process_.problems.push_back(
        fmt::format("two rewritten files have the unit number {}, so the accesses of one are "
                    "reported at the other's lines; rewrite them again",
                    number));
  }
  process_.untraced.insert(process_.untraced.end(), unit.untraced.begin(), unit.untraced.end());
  for (const std::string& name : unit.functions_wanted) functions_.try_emplace(name, false);
  for (const std::string& name : unit.functions_found) functions_[name] = true;
  for (const HostFile& source : unit.files) {
    bool& stored = files_[source.name];
    try {
      if (!stored) process_.sources[source.name] = read_text_blob(recording_, source.hash);
      stored = true;
    } catch (const base::Error&) {
      continue;  // reported later as a note
    }
  }
}

void HostTraceFile::add_facts(std::string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(sizeof(format::Fact))) {
    const auto fact = from_bytes<format::Fact>(bytes);
    if (fact.kind == format::FactKind::region) {
      add_region(fact.region);
    } else if (fact.kind == format::FactKind::thread) {
      base::require(threads_.size() < most_threads, "it has more than {} threads", most_threads);
      threads_[fact.thread.id].fact = fact.thread;
    } else if (fact.kind == format::FactKind::end) {
      end_ = fact.end;
    } else if (fact.kind == format::FactKind::chunks && fact.chunks != chunks_) {
      add_problem(fmt::format("it has {} chunks where {} were written", chunks_, fact.chunks));
    } else if (fact.kind == format::FactKind::shared_memory) {
      shares_memory_ = true;
    }
  }
}

void HostTraceFile::add_region(const format::Region& fact) {
  base::require(fact.id < format::max_regions, "a region's number is impossible");
  Region& region = regions_[fact.id];
  region.fact = fact;
  layout_.add(fact);
  for (const uint32_t index : region.objects) {
    HostObject& object = process_.objects[index];
    base::require(object.kind == kind_of(fact), "an object has changed its kind");
    object.bytes = std::max(object.bytes, fact.largest);
  }
}

void HostTraceFile::add_notes_and_problems() {
  std::vector<std::string>& notes = process_.notes;
  std::vector<std::string>& problems = process_.problems;
  if (!end_) {
    problems.emplace_back(
        "the host trace is incomplete: the process crashed, was killed, called exec or could not "
        "write, so its last accesses are missing");
  }
  if (shares_memory_) {
    problems.emplace_back(
        "a task that clone started in the process's own memory has no trace of its own, so "
        "accesses are lost or misplaced; start it with pthread_create");
  }
  for (const Untraced& gap : process_.untraced) {
    if (gap.line == 0)
      problems.push_back(
          base::printable(fmt::format("{} is not traced ({})", gap.file, gap.reason)));
  }
  std::vector<std::string> wanted;
  for (const auto& [name, found] : functions_) {
    wanted.push_back(base::printable(name));
    if (found) continue;
    problems.push_back(
        fmt::format("no rewritten file defines the function {}; check the name given to --function",
                    wanted.back()));
  }
  if (narrowed_) {
    notes.push_back(fmt::format(
        "tracing was narrowed to {}; what ran outside is not counted, and left nothing in the "
        "caches",
        wanted.empty() ? "the marked regions" : fmt::format("{}", fmt::join(wanted, ", "))));
  }
  std::vector<std::string> missing;
  for (const auto& [name, stored] : files_) {
    if (!stored) missing.push_back(base::printable(name));
  }
  if (!missing.empty()) {
    notes.push_back(fmt::format(
        "the recording has no copy of {}{}, which had changed or gone since the build", missing[0],
        missing.size() > 1 ? fmt::format(" and {} more files", missing.size() - 1) : ""));
  }
  if (std::ranges::any_of(threads_, [](const auto& entry) {
        return entry.second.fact.role == format::Role::unknown_creator &&
               !entry.second.chunks.empty();
      })) {
    notes.emplace_back(
        "the creation of some threads was not seen, so they run from the start of the process");
  }
  if (!end_) return;
  if (narrowed_ && end_->entered == 0) {
    problems.emplace_back(
        "nothing was traced, because the process never entered a function or region that tracing "
        "was narrowed to");
  }
  if (end_->interrupted > 0) {
    problems.push_back(fmt::format(
        "signal handlers interrupted the tracing {} times, and each time up to 2,048 accesses were "
        "lost",
        base::with_commas(end_->interrupted)));
  }
  if (end_->running > 0) {
    notes.push_back(fmt::format(
        "threads still running when the process ended: {}; their counts may vary from run to run",
        end_->running));
  }
  if (end_->outside_regions > 0) {
    notes.emplace_back(
        "OpenMP workers ran rewritten code in parallel regions that were not rewritten; those "
        "accesses are simulated with the next region, or at the end");
  }
}

std::optional<uint32_t> HostTraceFile::site_of(uint64_t word) {
  const uint32_t key = word >> 32;
  const uint32_t number = static_cast<uint32_t>(word) >> 12;
  if (const auto unit = units_.find(key); unit != units_.end() && number < unit->second.size())
    return unit->second[number];
  const auto [entry, is_new] = called_sites_.try_emplace(word >> 12);
  for (auto unit = units_.begin(); is_new && !entry->second && unit != units_.end(); ++unit) {
    const auto call = calls_.find(key - unit->first);
    if (call == calls_.end() || number >= unit->second.size()) continue;
    const HostSite& site = process_.sites[unit->second[number]];
    if (site.takes_caller) entry->second = intern(called_from(site, process_.sites[call->second]));
  }
  return entry->second;
}

uint32_t HostTraceFile::object_for(const format::Region& region, uint32_t site) {
  HostObject object{.kind = kind_of(region), .name = process_.sites[site].variable};
  const std::optional<uint32_t> origin = region.site != 0 ? site_of(region.site - 1) : std::nullopt;
  if (origin) {
    const HostSite& allocation = process_.sites[*origin];
    object.file = allocation.file;
    object.line = allocation.line;
    if (!allocation.variable.empty()) object.name = allocation.variable;
  }
  const bool is_one_block = origin || region.instance != 0;
  const auto [entry, inserted] = objects_.try_emplace(
      {object.kind, origin, region.instance, is_one_block ? "" : object.name}, objects_.size());
  if (!inserted && process_.objects[entry->second].name.empty())
    process_.objects[entry->second].name = object.name;
  if (inserted) process_.objects.push_back(std::move(object));
  uint64_t& bytes = process_.objects[entry->second].bytes;
  bytes = std::max(bytes, region.largest);
  return entry->second;
}

HostTraceFile::Reference HostTraceFile::ref_for(uint64_t word, uint64_t region_id) {
  const auto region = regions_.find(region_id);
  const uint32_t size = word & 0xfff;
  base::require(region != regions_.end() && size > 0, "an access has no region or no size");
  std::optional<uint32_t> site = site_of(word);
  if (!site || process_.sites[*site].op >= HostOp::allocation) {
    if (!unknown_site_) {
      unknown_site_ = process_.sites.size();
      process_.sites.push_back({.text = "(unknown)"});
      process_.problems.emplace_back(
          "some accesses come from a file whose table of sites is missing, and count as loads");
    }
    site = unknown_site_;
  }
  const uint32_t object = object_for(region->second.fact, *site);
  if (running_) region->second.objects.insert(object);
  const auto [entry, inserted] = refs_.try_emplace({*site, object, size}, refs_.size());
  if (inserted) process_.refs.push_back({*site, object, size});
  return {entry->second, layout_.base_of(region->second.fact)};
}

}  // namespace perfcast::trace
