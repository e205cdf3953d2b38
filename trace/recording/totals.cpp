#include "trace/recording/totals.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "trace/recording/folder.h"

namespace perfcast::trace {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::array<char, 8> magic{'p', 'f', 'c', 't', 'o', 't', 'a', 'l'};
constexpr size_t chunk_bytes = 64 << 10;  // a whole number of pages everywhere
constexpr size_t longest_name = 4096;
constexpr uint64_t largest_count = uint64_t{1} << 48;

// The kernel's name follows, padded to 8 bytes. No entry crosses the end of a chunk.
struct Entry {
  uint32_t dimensions = 0;  // zero in a chunk's unused end
  uint32_t name_bytes = 0;
  std::array<uint64_t, 3> global{};
  std::array<uint64_t, 3> local{};
  std::array<uint64_t, 3> offset{};
  Counters counters;

  size_t stride() const { return sizeof(Entry) + (size_t{name_bytes} + 7) / 8 * 8; }
};

bool plausible(const Counters& counters) {
  return counters.count < largest_count && counters.timed <= counters.count;
}

}  // namespace

TotalsWriter::TotalsWriter(const base::Path& recording) {
  // Strides over the numbers that are taken, of which a large job has thousands.
  for (uint32_t stride = 1 << 20; stride > 0; stride /= 4) {
    while (::access((recording / totals_name(process_ + stride - 1)).c_str(), F_OK) == 0)
      process_ += stride;
  }
  for (;; ++process_) {
    path_ = recording / totals_name(process_);
    const base::Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() >= 0) {
      note_process(recording, process_);
      grow(file);
      break;
    }
    if (const int cause = errno; cause != EEXIST) {
      note_process(recording, process_);  // so that the recording knows of the loss
      base::fail("cannot write {}: {}", path_.string(), std::strerror(cause));
    }
  }
  header_ = new (chunks_[0]) TotalsHeader{.magic = magic};
  used_ = sizeof(TotalsHeader);
}

TotalsWriter::~TotalsWriter() {
  for (char* chunk : chunks_) ::munmap(chunk, chunk_bytes);
}

void TotalsWriter::grow(const base::Descriptor& file) {
  const off_t end = chunks_.size() * chunk_bytes;
  // With its blocks reserved, a full disk is an error here and not a SIGBUS later.
  int error = EINTR;
  while (error == EINTR) error = ::posix_fallocate(file.get(), end, chunk_bytes);
  base::require(error == 0, "cannot write {}: {}", path_.string(), std::strerror(error));
  void* chunk = ::mmap(nullptr, chunk_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), end);
  if (chunk == MAP_FAILED) base::fail_on_file("map", path_);
  chunks_.push_back(static_cast<char*>(chunk));
  used_ = 0;
}

Counters& TotalsWriter::add(std::string_view kernel, const Range& range, uint64_t workload) {
  kernel = kernel.substr(0, longest_name);
  const Entry entry{range.dimensions, static_cast<uint32_t>(kernel.size()),
                    range.global,     range.local,
                    range.offset,     {.bytes = workload}};
  if (used_ + entry.stride() > chunk_bytes) grow(base::open_file(path_, O_RDWR | O_NOFOLLOW));
  char* place = chunks_.back() + used_;
  auto* stored = new (place) Entry(entry);
  kernel.copy(place + sizeof(Entry), kernel.size());
  used_ += entry.stride();
  // Last, so that a process killed in between leaves no half-written entry.
  std::atomic_ref(header_->entries).fetch_add(1, std::memory_order_release);
  return stored->counters;
}

Totals read_totals(const base::Path& recording, uint32_t process) {
  StoredFile file(recording, totals_name(process));
  const auto require_intact = [&](bool condition) {
    if (!condition) base::fail("{} is damaged or cut short", file.path().string());
  };
  std::vector<char> buffer(chunk_bytes);
  std::string_view rest = file.read(buffer);

  Totals totals;
  require_intact(rest.size() >= sizeof(TotalsHeader));
  std::memcpy(&totals.header, rest.data(), sizeof(TotalsHeader));
  rest.remove_prefix(sizeof(TotalsHeader));
  require_intact(totals.header.magic == magic);
  for (const Counters& counters : totals.header.events) require_intact(plausible(counters));

  const auto next_entry = [&] {
    Entry entry;
    if (rest.size() >= sizeof(Entry)) std::memcpy(&entry, rest.data(), sizeof(Entry));
    return entry;
  };
  for (uint64_t i = 0; i < totals.header.entries; ++i) {
    if (next_entry().dimensions == 0) rest = file.read(buffer);
    const Entry entry = next_entry();
    require_intact(entry.dimensions >= 1 && entry.dimensions <= 3 &&
                   entry.stride() <= rest.size() && plausible(entry.counters));
    totals.launches.push_back({.kernel = std::string(rest.substr(sizeof(Entry), entry.name_bytes)),
                               .range = {entry.dimensions, entry.global, entry.local, entry.offset},
                               .launches = entry.counters.count,
                               .timed = entry.counters.timed,
                               .seconds = entry.counters.nanoseconds * 1e-9});
    totals.workloads.push_back(entry.counters.bytes);
    rest.remove_prefix(entry.stride());
  }
  return totals;
}

}  // namespace perfcast::trace
