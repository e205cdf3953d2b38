#include "trace/recording/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "trace/host/format.h"
#include "trace/mpi_profile.h"
#include "trace/recording/recording.h"

namespace perfcast::trace {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t format_version = 1;
constexpr std::string_view format_prefix = "perfcast recording ";
constexpr std::string_view process_prefix = "process ";
constexpr std::string_view start_line = "started";
constexpr std::string_view end_line = "ended";
constexpr const char* format_name = "format";
constexpr const char* processes_folder = "processes";

std::optional<uint64_t> stored_version(const base::Path& recording) {
  try {
    std::array<char, 64> buffer;
    std::string_view text = StoredFile(recording, format_name).read(buffer);
    if (!text.starts_with(format_prefix)) return std::nullopt;
    text.remove_prefix(format_prefix.size());
    return base::parse_count(text.substr(0, text.find_first_of("\r\n")));
  } catch (const base::Error&) {
    return std::nullopt;
  }
}

void refuse_link(const base::Path& path) {
  std::error_code absent;
  base::require(!fs::is_symlink(path, absent), "{} is a link, which a recording may not hold",
                path.string());
}

base::Path host_trace_name(uint32_t number) {
  return fmt::format("{}/{}.trace", host_format::folder, number);
}

// The numbers for which one of `names` gives a file that is there, ascending.
std::vector<uint32_t> list_numbers(const base::Path& recording, const base::Path& part,
                                   std::initializer_list<base::Path (*)(uint32_t)> names) {
  const base::Path folder = recording / part;
  refuse_link(folder);
  std::set<uint32_t> numbers;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const base::Path name = part / entry->path().filename();
    const std::optional<uint64_t> number = base::parse_count(name.stem().string());
    for (const auto name_of : names) {
      if (number && name == name_of(*number)) numbers.insert(*number);
    }
  }
  // Git and some archivers drop empty folders.
  base::require(!error || error == std::errc::no_such_file_or_directory, "cannot read {}: {}",
                folder.string(), error.message());
  return {numbers.begin(), numbers.end()};
}

void add_line(const base::Path& recording, std::string_view line) {
  const base::Path marker = recording / format_name;
  base::write_all(base::open_file(marker, O_WRONLY | O_APPEND | O_NOFOLLOW),
                  fmt::format("{}\n", line), marker);
}

std::vector<std::string> lines_of(const base::Path& recording) {
  StoredFile file(recording, format_name);
  std::vector<char> buffer(std::min<uint64_t>(file.size(), 64 << 20));
  return base::split(file.read(buffer), '\n');
}

}  // namespace

base::Path log_name(uint32_t process) {
  return fmt::format("{}/{}.jsonl", processes_folder, process);
}

base::Path totals_name(uint32_t process) {
  return fmt::format("{}/{}.totals", processes_folder, process);
}

bool is_recording(const base::Path& directory) { return stored_version(directory).has_value(); }

bool is_only_a_recording(const base::Path& directory) {
  if (!is_recording(directory)) return false;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (name != format_name && name != blobs_folder && name != processes_folder &&
        name != host_format::folder && name != mpi_folder) {
      return false;
    }
  }
  return true;
}

void check_format(const base::Path& recording) {
  if (::access(recording.c_str(), R_OK) != 0) {
    base::fail("cannot read {}: {}; make a recording with `perfcast record -- APP`",
               recording.string(), std::strerror(errno));
  }
  const std::optional<uint64_t> version = stored_version(recording);
  base::require(version > 0,
                "{} is not a recording: its file '{}' is missing, unreadable or damaged; make one "
                "with `perfcast record -- APP`",
                recording.string(), format_name);
  base::require(version <= format_version,
                "{} has recording format {}, and this perfcast knows formats up to {}; use a newer "
                "perfcast",
                recording.string(), *version, format_version);
}

void create_recording(const base::Path& directory) {
  if (is_recording(directory)) check_format(directory);
  for (const char* part : {blobs_folder, processes_folder}) {
    refuse_link(directory / part);
    std::error_code error;
    fs::create_directories(directory / part, error);
    base::require(!error, "cannot create {}: {}", directory.string(), error.message());
  }
  if (is_recording(directory)) return;
  const base::Path marker = directory / format_name;
  std::error_code absent;
  base::require(!fs::exists(marker, absent) || is_recording(directory),
                "cannot record into {}: it holds another program's file '{}'; choose a new folder",
                directory.string(), format_name);
  try {
    base::replace_file(marker, fmt::format("{}{}\n", format_prefix, format_version));
  } catch (const base::Error&) {
    // Ranks on different hosts can have the same thread id, and so the same temporary file.
    if (!is_recording(directory)) throw;
  }
}

std::vector<uint32_t> list_processes(const base::Path& recording) {
  return list_numbers(recording, processes_folder, {log_name, totals_name});
}

void note_start(const base::Path& recording) { add_line(recording, start_line); }

void note_end(const base::Path& recording) { add_line(recording, end_line); }

bool is_unfinished(const base::Path& recording) {
  const std::vector<std::string> lines = lines_of(recording);
  return std::ranges::count(lines, start_line) > std::ranges::count(lines, end_line);
}

void note_process(const base::Path& recording, uint32_t process) {
  add_line(recording, fmt::format("{}{}", process_prefix, process));
}

uint64_t noted_processes(const base::Path& recording) {
  uint64_t count = 0;
  for (const std::string_view text : lines_of(recording)) {
    if (!text.starts_with(process_prefix)) continue;
    const std::optional<uint64_t> number = base::parse_count(text.substr(process_prefix.size()));
    if (number && *number <= UINT32_MAX) count = std::max(count, *number + 1);
  }
  return count;
}

std::vector<std::string> list_blobs(const base::Path& recording) {
  std::vector<std::string> hashes;
  std::error_code error;
  for (fs::directory_iterator entry(recording / blobs_folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const base::Path& path = entry->path();
    if (path.extension() == ".zst" && path.stem().string().size() == 32)
      hashes.push_back(path.stem());
  }
  return hashes;
}

std::vector<base::Path> list_host_traces(const base::Path& recording) {
  std::vector<base::Path> names;
  for (const uint32_t number : list_numbers(recording, host_format::folder, {host_trace_name})) {
    names.push_back(host_trace_name(number));
  }
  return names;
}

StoredFile::StoredFile(const base::Path& recording, const base::Path& name)
    : path_(recording / name) {
  if (name.has_parent_path()) refuse_link(path_.parent_path());
  refuse_link(path_);
  file_ = base::open_file(path_, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  base::require(::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode),
                "{} is not a regular file", path_.string());
  size_ = status.st_size;
}

void StoredFile::seek(uint64_t offset) {
  if (::lseek(file_.get(), offset, SEEK_SET) < 0) base::fail_on_file("read", path_);
}

std::string_view StoredFile::read(std::span<char> buffer) {
  size_t filled = 0;
  for (size_t got = 1; got != 0 && filled < buffer.size(); filled += got)
    got = base::read_some(file_, buffer.subspan(filled), path_);
  return {buffer.data(), filled};
}

}  // namespace perfcast::trace
