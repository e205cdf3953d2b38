#include "trace/kernel/trace_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "base/hash.h"
#include "base/output_file.h"
#include "base/text.h"
#include "trace/kernel/trace_header.h"
#include "trace/recording/launch_checks.h"

namespace perfcast::trace {
namespace {

constexpr std::string_view magic = "perfcast-trace ";
constexpr std::string_view first_line = "perfcast-trace 1\n";
constexpr uint64_t max_chunk_words = 32 << 20;
constexpr size_t hash_bytes = 32;
// A reader holds a chunk of each resident group, and a large GPU has this many work-items resident.
constexpr uint64_t resident_lanes = 1 << 18;

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// One launch's file, which is only ever a temporary one.
class Output {
 public:
  explicit Output(const base::Path& path) try
      : path_(path), file_(base::open_file(path, O_WRONLY | O_CREAT | O_TRUNC)) {
    write(first_line);
    write(uint64_t{0});  // the body's size, which `end_launch` fills in
  } catch (const base::Error& error) {
    throw WriteError(error.what());
  }

  uint64_t size() const { return size_; }
  void write(std::string_view bytes) try {
    base::write_all(file_, bytes, path_);
    size_ += bytes.size();
  } catch (const base::Error& error) {
    throw WriteError(error.what());
  }
  void write(uint64_t number) { write(bytes_of<uint64_t>({&number, 1})); }
  // Fills in the body's size, which stands before it, and appends the header.
  void end_launch(const ReplayedLaunch& launch) {
    const uint64_t end = size_;
    ::lseek(file_.get(), first_line.size(), SEEK_SET);
    write(end - first_line.size() - sizeof end);
    ::lseek(file_.get(), static_cast<off_t>(end), SEEK_SET);
    const std::string header = to_header(launch);
    write(header.size());
    write(header + base::hash_of(header));
  }

 private:
  base::Path path_;
  base::Descriptor file_;
  uint64_t size_ = 0;
};

// Reads a part of a file. Nothing is allocated for a size until it is known to fit in that part.
class Input {
 public:
  explicit Input(const base::Path& path) : file_(base::open_file(path, O_RDONLY)) {
    end_ = std::max<off_t>(0, ::lseek(file_.get(), 0, SEEK_END));
  }

  uint64_t end() const { return end_; }
  void limit_to(uint64_t end) { end_ = std::min(end_, end); }
  void skip(uint64_t& at, uint64_t size) const {
    base::require(span_fits(at, size, end_), "the file is cut short or damaged");
    at += size;
  }
  std::string read(uint64_t& at, uint64_t size) const {
    skip(at, size);
    std::string bytes(size, '\0');
    base::require(::pread(file_.get(), bytes.data(), size, static_cast<off_t>(at - size)) ==
                      static_cast<ssize_t>(size),
                  "the file cannot be read");
    return bytes;
  }
  uint64_t number(uint64_t& at) const {
    uint64_t value = 0;
    std::memcpy(&value, read(at, sizeof value).data(), sizeof value);
    return value;
  }

 private:
  base::Descriptor file_;
  uint64_t end_;
};

// The lanes' counts, then row by row each record's difference from the one before it.
void flatten(const Chunk& chunk, std::vector<uint64_t>& words) {
  words.assign(chunk.counts.begin(), chunk.counts.end());
  uint32_t rows = 0;
  for (size_t lane = 0; lane < chunk.counts.size(); ++lane)
    rows = std::max(rows, chunk.count(lane));
  Record previous = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    for (size_t lane = 0; lane < chunk.counts.size(); ++lane) {
      if (row >= chunk.count(lane)) continue;
      const Record record = chunk.records[row * chunk.pitch + lane];
      words.push_back(record - std::exchange(previous, record));
    }
  }
}

class StoredCursor final : public GroupCursor {
 public:
  StoredCursor(const Input& input, uint64_t at, uint32_t lanes, size_t sites)
      : input_(input), at_(at), lanes_(lanes), sites_(sites) {}

  Chunk advance(std::span<const uint32_t> /*quota*/, unsigned /*thread*/) override {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
        ZSTD_createDCtx(), ZSTD_freeDCtx);
    thread_local std::vector<uint64_t> words;
    thread_local std::vector<Record> records;
    thread_local std::vector<uint32_t> counts;
    const std::string frame = input_.read(at_, input_.number(at_));
    const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    expect(size / 8 >= lanes_ && size / 8 <= max_chunk_words);
    words.resize(size / 8);
    expect(ZSTD_decompressDCtx(context.get(), words.data(), 8 * words.size(), frame.data(),
                               frame.size()) == size);

    counts.assign(words.begin(), words.begin() + lanes_);
    Chunk chunk{.pitch = lanes_, .counts = counts};
    uint64_t rows = 0;
    uint64_t total = lanes_;
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      rows = std::max<uint64_t>(rows, chunk.count(lane));
      total += chunk.count(lane);
    }
    expect(total == words.size() && rows * lanes_ <= max_chunk_words);
    records.resize(rows * lanes_);
    const uint64_t* difference = words.data() + lanes_;
    Record record = 0;
    for (uint64_t row = 0; row < rows; ++row) {
      for (uint32_t lane = 0; lane < lanes_; ++lane) {
        if (row >= chunk.count(lane)) continue;
        records[row * lanes_ + lane] = record += *difference++;
        expect(site_of(record) < sites_);
      }
    }
    chunk.records = records.data();
    return chunk;
  }

 private:
  static void expect(bool holds) {
    if (!holds) base::fail("its accesses in the trace file are damaged");
  }

  const Input& input_;
  uint64_t at_;
  uint32_t lanes_;
  size_t sites_;
};

class StoredSource final : public AccessSource {
 public:
  StoredSource(const base::Path& path, const StoredLaunch& stored) : input_(path), stored_(stored) {
    input_.limit_to(stored.offset + stored.size);
  }

  bool parallel() const override { return true; }
  void start(uint64_t /*open_groups*/, uint32_t /*quota*/) override {}
  std::unique_ptr<GroupCursor> open(uint64_t group) override {
    const LaunchLayout& layout = stored_.launch.layout;
    uint64_t entry = stored_.offset + stored_.size - 8 * (layout.groups() - group);
    return std::make_unique<StoredCursor>(input_, stored_.offset + input_.number(entry),
                                          layout.lanes(group), stored_.launch.kernel.sites.size());
  }

 private:
  Input input_;
  const StoredLaunch& stored_;
};

}  // namespace

void write_trace(const base::Path& path, AccessSource& source, const LaunchLayout& layout,
                 const std::function<ReplayedLaunch()>& finish,
                 const std::function<void(double)>& progress) {
  Output output(path);
  const uint64_t body = output.size();
  const uint32_t quota = choose_quota(
      layout.lanes(), std::clamp<uint64_t>(resident_lanes / layout.lanes(), 1, layout.groups()));
  source.start(1, quota);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::vector<uint64_t> index;
  std::vector<uint64_t> words;
  std::string frame;
  for (uint64_t group = 0; group < layout.groups(); ++group) {
    progress(static_cast<double>(group) / layout.groups());
    index.push_back(output.size() - body);
    const auto cursor = source.open(group);
    const std::vector<uint32_t> quotas(layout.lanes(group), quota);
    for (bool finished = false; !finished;) {
      const Chunk chunk = cursor->advance(quotas, 0);
      finished = chunk.all_finished();
      flatten(chunk, words);
      frame.resize(std::max(frame.size(), ZSTD_compressBound(8 * words.size())));
      const size_t size =
          ZSTD_compress2(context.get(), frame.data(), frame.size(), words.data(), 8 * words.size());
      base::require(ZSTD_isError(size) == 0, "cannot compress the trace: {}",
                    ZSTD_getErrorName(size));
      output.write(size);
      output.write({frame.data(), size});
    }
  }
  output.write(bytes_of<uint64_t>(index));
  output.end_launch(finish());
}

void write_trace(const base::Path& path, const ReplayedLaunch& skipped) {
  Output output(path);
  ReplayedLaunch header = skipped;
  header.layout.regions.clear();
  output.end_launch(header);
}

void join_traces(std::span<const base::Path> parts, const base::Path& path) {
  base::OutputFile output(path);
  output.write(first_line);
  for (const base::Path& part : parts) {
    const Input input(part);
    for (uint64_t at = first_line.size(); at < input.end();) {
      output.write(input.read(at, std::min<uint64_t>(1 << 20, input.end() - at)));
    }
  }
  output.commit();
}

bool is_trace_file(const base::Path& path) {
  const Input input(path);
  uint64_t at = 0;
  return input.end() >= magic.size() && input.read(at, magic.size()) == magic;
}

TraceFile open_trace(const base::Path& path) {
  const Input input(path);
  uint64_t at = 0;
  const std::string start = input.read(at, std::min<uint64_t>(input.end(), first_line.size()));
  base::require(start.starts_with(magic),
                "{} is neither a recording nor a trace file; make one with "
                "`perfcast record` or `perfcast replay --trace`",
                path.string());
  base::require(!start.ends_with('\r'),
                "{} was copied as text, which changed its line ends; copy it again as binary",
                path.string());
  base::require(
      start == first_line,
      "{} is a trace file of a newer format than this perfcast reads (1); upgrade perfcast",
      path.string());
  TraceFile file;
  for (size_t number = 1; at < input.end(); ++number) {
    bool framed = false;
    try {
      const uint64_t size = input.number(at);
      const uint64_t offset = at;
      input.skip(at, size);
      const std::string header = input.read(at, input.number(at));
      const std::string hash = input.read(at, hash_bytes);
      base::require(!header.empty(), "it is empty");
      framed = true;
      base::require(hash == base::hash_of(header), "its header is damaged");
      StoredLaunch stored{from_header(header), offset, size};
      base::require(
          stored.launch.layout.regions.empty() || stored.launch.layout.groups() <= size / 8,
          "it has too few work-groups");
      file.launches.push_back(std::move(stored));
    } catch (const base::Error& error) {
      file.problems.push_back(fmt::format("{}: entry {}{} cannot be used: {}", path.string(),
                                          number, framed ? "" : ", and any after it,",
                                          error.what()));
      if (!framed) break;
    }
  }
  if (file.launches.empty()) {
    if (file.problems.empty())
      file.problems.push_back(fmt::format("{} holds no launch, or is cut short", path.string()));
    return file;
  }
  const ReplayedLaunch& first = file.launches[0].launch;
  if (file.problems.empty() && file.launches.size() < first.launches_in_file) {
    file.problems.push_back(fmt::format("{} is cut short: it has {} of its {} launches",
                                        path.string(), file.launches.size(),
                                        first.launches_in_file));
  }
  for (const std::string& problem : first.problems)
    file.problems.push_back(base::printable(problem));
  return file;
}

std::unique_ptr<AccessSource> play_trace(const base::Path& path, const StoredLaunch& stored) {
  return std::make_unique<StoredSource>(path, stored);
}

}  // namespace perfcast::trace
