// Where a recording keeps its files, and the only way in which readers open them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace perfcast::trace {

// Names relative to the recording.
inline constexpr const char* blobs_folder = "blobs";
base::Path log_name(uint32_t process);
base::Path totals_name(uint32_t process);

// Throws base::Error unless the folder is a recording of a format that this version knows.
void check_format(const base::Path& recording);

// The numbers of the processes that have a log or totals, ascending.
std::vector<uint32_t> list_processes(const base::Path& recording);

// Adds the process to the file `format`, so that a copy that lacks it is recognised as partial.
void note_process(const base::Path& recording, uint32_t process);
// One more than the highest number noted. Zero if there is none, as in the earliest recordings.
uint64_t noted_processes(const base::Path& recording);

// `record` notes when the app starts and ends, so that an interrupted recording is recognised.
void note_start(const base::Path& recording);
void note_end(const base::Path& recording);
bool is_unfinished(const base::Path& recording);

// The hashes of the stored contents.
std::vector<std::string> list_blobs(const base::Path& recording);

// The names of the host traces, by their numbers.
std::vector<base::Path> list_host_traces(const base::Path& recording);

// A regular file inside a recording. Links are refused, because they may lead outside it, and so
// are pipes and devices, which may never end. Throws base::Error.
class StoredFile {
 public:
  StoredFile(const base::Path& recording, const base::Path& name);

  const base::Path& path() const { return path_; }
  uint64_t size() const { return size_; }
  // Reads the next bytes. They fill `buffer` except at the end of the file.
  std::string_view read(std::span<char> buffer);
  void seek(uint64_t offset);

 private:
  base::Path path_;
  base::Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace perfcast::trace
