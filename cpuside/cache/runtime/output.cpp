#include "cpuside/cache/runtime/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "cpuside/cache/runtime/system.h"

namespace perfcast::cache::runtime {
namespace {

using format::Chunk;
using format::ChunkHeader;

constexpr int compression_level = 1;
constexpr std::string_view recording_line = "perfcast recording 1\n";

// A unit's chunk, kept for the files of forked children.
struct Unit {
  Unit* next = nullptr;
  std::string_view chunk;
};

// All of these need the GlobalLock. The paths are static because a signal stack may be small.
char folder[PATH_MAX - 128];
char path[PATH_MAX];  // empty until the file is there
char other_path[PATH_MAX];
char partial_path[PATH_MAX];
struct {
  format::Process process;
  char command[4096];
} head;
Unit* units;
format::Fact facts[512];
size_t fact_count;
uint64_t pieces_written;  // the first line, and then chunks
Compressor shared_compressor;

template <class T>
std::string_view bytes_of(const T* first, size_t count = 1) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

size_t context_bytes() { return round_up(ZSTD_estimateCCtxSize(compression_level), page_bytes); }

const char* path_of(const char* name) {
  std::snprintf(other_path, sizeof other_path, "%s/%s", folder, name);
  return other_path;
}

bool make_folder(const char* name) {
  path_of(name);
  for (char* slash = other_path; (slash = std::strchr(slash + 1, '/')) != nullptr;) {
    *slash = '\0';
    ::mkdir(other_path, 0777);
    *slash = '/';
  }
  return ::mkdir(other_path, 0777) == 0 || errno == EEXIST;
}

// Other processes see all of the file or none.
bool write_atomically(const char* name, std::string_view bytes) {
  // Ranks on several hosts may have one pid.
  std::snprintf(partial_path, sizeof partial_path, "%s/blobs/%lu-%lu.partial", folder,
                head.process.pid, head.process.began);
  const bool done = File(partial_path, O_WRONLY | O_CREAT | O_EXCL).append(bytes) &&
                    ::rename(partial_path, path_of(name)) == 0;
  const KeepErrno keep;
  if (!done) ::unlink(partial_path);
  return done;
}

bool create_recording() {
  char line[recording_line.size()] = {};
  const File marker(path_of("format"), O_RDONLY);
  if (marker.is_open() && bytes_of(line, marker.read(line, sizeof line)) != recording_line) {
    errno = EEXIST;
    return false;
  }
  return make_folder("blobs") && make_folder("processes") && make_folder(format::folder) &&
         (marker.is_open() || write_atomically("format", recording_line));
}

void note_process() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  head.process.began = now.tv_sec * 1'000'000'000UL + now.tv_nsec;
  head.process.pid = ::getpid();
}

int64_t rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    char* end = nullptr;
    const int64_t value = std::strtol(text, &end, 10);
    if (end != text && *end == '\0' && value >= 0 && value <= INT32_MAX) return value;
  }
  return -1;
}

void append(std::string_view bytes) {
  // A child of vfork or clone has not been through restart_output.
  if (!recording() || head.process.pid != static_cast<uint64_t>(::getpid())) return;
  ++pieces_written;
  if (!File(path, O_WRONLY | O_APPEND).append(bytes)) stop_recording("write", path, errno);
}

void store_if_unchanged(const char* source, std::string_view table) {
  constexpr int64_t largest_source = 64 << 20;
  const File file(source, O_RDONLY);
  const int64_t size = file.size();
  if (size <= 0 || size > largest_source) return;
  char* text = map_array<char>(size);
  if (text == nullptr) return;
  const std::string_view bytes(text, file.read(text, size));
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  char name[64];
  std::snprintf(name, sizeof name, "blobs/%016lx%016lx.zst", hash.high64, hash.low64);
  const std::string_view digits(name + std::strlen("blobs/"), 32);
  if (table.find(digits) != std::string_view::npos && ::access(path_of(name), F_OK) != 0) {
    const std::string_view frame = shared_compressor.frame(bytes);
    if (!frame.empty() && !write_atomically(name, frame))
      stop_recording("write", path_of(name), errno);
  }
  unmap_pages(text, size);
}

// Copies a unit's source files into the recording, so that it can be opened on another machine.
void store_sources(std::string_view table) {
  // A quote inside a JSON string is escaped, so these bytes can only be a key. A path with a
  // control character is misread, and its file is then reported as missing.
  constexpr std::string_view key = R"("path":")";
  static char source[PATH_MAX];
  for (size_t at = 0; (at = table.find(key, at)) != std::string_view::npos;) {
    size_t length = 0;
    for (at += key.size(); at + 1 < table.size() && table[at] != '"'; ++at) {
      if (table[at] == '\\') ++at;
      if (length + 1 < sizeof source) source[length++] = table[at];
    }
    source[length] = '\0';
    store_if_unchanged(source, table);
  }
}

}  // namespace

std::string_view Compressor::frame(std::string_view bytes) {
  const size_t needed =
      sizeof(ChunkHeader) + ZSTD_compressBound(std::max(bytes.size(), format::max_chunk_bytes));
  if (needed > room_) {
    release();
    memory_ = map_array<char>(context_bytes() + needed);
    if (memory_ == nullptr) return {};
    room_ = needed;
    context_ = ZSTD_initStaticCCtx(memory_, context_bytes());
    ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, compression_level);
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context_, ZSTD_c_contentSizeFlag, 1);
  }
  char* out = memory_ + context_bytes() + sizeof(ChunkHeader);
  const size_t size =
      ZSTD_compress2(context_, out, room_ - sizeof(ChunkHeader), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    stop_recording("compress", "the trace", ENOMEM);
    return {};
  }
  // Huffman codes for scattered addresses would take a quarter of the time, and save little.
  const bool scattered = size > format::max_chunk_bytes / 3;
  ZSTD_CCtx_setParameter(context_, ZSTD_c_literalCompressionMode,
                         scattered ? ZSTD_ps_disable : ZSTD_ps_auto);
  return {out, size};
}

std::string_view Compressor::chunk(Chunk kind, uint32_t number, std::string_view bytes) {
  const size_t size = frame(bytes).size();
  if (size == 0) return {};
  ChunkHeader header{kind, number, static_cast<uint32_t>(size)};
  header.check = header.expected_check();
  char* out = memory_ + context_bytes();
  std::memcpy(out, &header, sizeof header);
  return {out, sizeof header + size};
}

void Compressor::release() {
  unmap_pages(memory_, context_bytes() + room_);
  *this = {};
}

void begin_output() {
  const char* wanted = ::secure_getenv("PERFCAST_OUTPUT");
  if (wanted == nullptr || *wanted == '\0') return;
  const GlobalLock lock;
  is_recording = true;
  note_process();
  head.process.rank = rank();
  const size_t length =
      File("/proc/self/cmdline", O_RDONLY).read(head.command, sizeof head.command - 1);
  if (length > 0) std::replace(head.command, head.command + length - 1, '\0', ' ');

  // Absolute, because the app may change its directory.
  if (*wanted != '/' && ::getcwd(folder, sizeof folder - 1) != nullptr) {
    folder[std::strlen(folder)] = '/';
  }
  if (std::strlen(folder) + std::strlen(wanted) >= sizeof folder) {
    return stop_recording("record into", "$PERFCAST_OUTPUT", ENAMETOOLONG);
  }
  std::memcpy(folder + std::strlen(folder), wanted, std::strlen(wanted) + 1);
  if (!create_recording()) stop_recording("create", other_path, errno);
}

void restart_output() {
  note_process();
  path[0] = '\0';
  fact_count = pieces_written = 0;
}

bool has_output() { return path[0] != '\0'; }

bool open_output() {
  const GlobalLock lock;
  if (has_output() || !recording()) return recording();
  // The process is counted first, so that the reader notices if its trace cannot be written.
  std::snprintf(other_path, sizeof other_path, "%s/%s/%s", folder, format::folder,
                format::count_name);
  const File count(other_path, O_WRONLY | O_CREAT | O_APPEND);
  if (!count.append("+")) {
    stop_recording("write", other_path, errno);
    return false;
  }
  for (unsigned number = count.position() - 1;; ++number) {
    std::snprintf(path, sizeof path, "%s/%s/%u.trace", folder, format::folder, number);
    if (File(path, O_WRONLY | O_CREAT | O_EXCL).is_open()) break;
    if (errno == EEXIST) continue;
    stop_recording("create", path, errno);
    return false;
  }
  append(format::first_line);
  const size_t head_bytes = sizeof head.process + std::strlen(head.command);
  append(shared_compressor.chunk(Chunk::process, 0, {reinterpret_cast<char*>(&head), head_bytes}));
  for (const Unit* unit = units; unit != nullptr; unit = unit->next) append(unit->chunk);
  return recording();
}

void add_unit(uint32_t unit, bool narrows, std::string_view table) {
  const GlobalLock lock;
  // A library may be opened and closed any number of times.
  static Table<bool> known;
  bool& seen = known[hash_words({unit, hash_bytes(table.data(), table.size())})];
  if (seen || !open_output()) return;
  seen = true;
  store_sources(table);

  char* text = map_array<char>(1 + table.size());
  if (text == nullptr) return;
  text[0] = narrows ? 1 : 0;
  std::memcpy(text + 1, table.data(), table.size());
  const std::string_view chunk =
      shared_compressor.chunk(Chunk::unit, unit, {text, 1 + table.size()});
  unmap_pages(text, 1 + table.size());
  append(chunk);

  auto* kept = permanent_new<Unit>();
  char* copy = static_cast<char*>(permanent_bytes(chunk.size()));
  if (kept == nullptr || copy == nullptr) return;
  std::copy(chunk.begin(), chunk.end(), copy);
  *kept = {units, {copy, chunk.size()}};
  units = kept;
}

void add_fact(const format::Fact& fact) {
  const GlobalLock lock;
  if (fact_count == std::size(facts)) flush_facts();
  facts[fact_count++] = fact;
}

void flush_facts() {
  const GlobalLock lock;
  if (open_output() && fact_count > 0) {
    append(shared_compressor.chunk(Chunk::facts, 0, bytes_of(facts, fact_count)));
  }
  fact_count = 0;
}

void end_output(const format::End& end) {
  const GlobalLock lock;
  if (fact_count + 2 > std::size(facts)) flush_facts();
  add_fact({.kind = format::FactKind::chunks, .chunks = pieces_written - 1});
  add_fact({.kind = format::FactKind::end, .end = end});
  flush_facts();
}

void write_items(Compressor& compressor, uint32_t thread, std::string_view items) {
  if (!recording()) return;
  const std::string_view chunk = compressor.chunk(Chunk::items, thread, items);
  const GlobalLock lock;
  flush_facts();
  append(chunk);
}

}  // namespace perfcast::cache::runtime
