#include "trace/mpi_profile.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "trace/recording/folder.h"
#include "trace/recording/recording.h"

namespace perfcast::trace {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiTraffic, messages, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiSite, call, place, object, object_time, address, calls, bytes,
                                   seconds, sent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MpiProfile, run, program, rank, ranks, seconds, instructions,
                                   sites)

namespace {

namespace fs = std::filesystem;

constexpr uint64_t most_bytes = 256 << 20;
constexpr uint32_t most_ranks = 1 << 24;

MpiProfile read_one(const base::Path& recording, const base::Path& name) {
  StoredFile file(recording, name);
  const std::string path = file.path();
  base::require(file.size() <= most_bytes, "{} is over 256 MiB, and so no MPI profile", path);
  std::string buffer(file.size(), '\0');
  try {
    const base::Json json = base::parse_json(file.read(buffer));
    auto profile = json.get<MpiProfile>();
    profile.alone = json.value("alone", profile.alone);
    profile.sent_outside = json.value("sent_outside", profile.sent_outside);
    const auto is_sound = [&](const MpiSite& site) {
      return site.seconds >= 0 && (site.sent.empty() || site.sent.rbegin()->first < profile.ranks);
    };
    base::require(profile.rank < profile.ranks && profile.ranks <= most_ranks &&
                      std::ranges::all_of(profile.sites, is_sound),
                  "a rank or a time in it is impossible");
    return profile;
  } catch (const std::exception& error) {
    base::fail("{} is damaged; copy it again, or run the program again: {}", path, error.what());
  }
}

bool is_first(const MpiProfile& profile) { return profile.rank == 0 || profile.alone == true; }

base::Path marker_of(const base::Path& recording, const MpiProfile& profile) {
  return recording / mpi_folder / (profile.run + "-started");
}

void create_folder(const base::Path& recording) {
  create_recording(recording);
  std::error_code told_by_the_write;
  fs::create_directory(recording / mpi_folder, told_by_the_write);
}

// Archivers leave hidden files of their own.
std::map<std::string, std::vector<base::Path>> files_by_run(const base::Path& recording) {
  std::map<std::string, std::vector<base::Path>> runs;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(recording / mpi_folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || !(name.ends_with(".json") || name.ends_with("-started"))) continue;
    std::vector<base::Path>& files = runs[name.substr(0, name.find('-'))];
    if (name.ends_with(".json")) files.push_back(base::Path(mpi_folder) / name);
  }
  return runs;
}

std::string missing_ranks(const MpiRun& run) {
  std::vector<uint32_t> missing;
  for (uint32_t rank = 0, next = 0; rank < run[0].ranks && missing.size() < 8; ++rank) {
    if (next < run.size() && run[next].rank == rank) {
      ++next;
    } else {
      missing.push_back(rank);
    }
  }
  const size_t more = run[0].ranks - run.size() - missing.size();
  return fmt::format("rank{} {}{}", missing.size() > 1 ? "s" : "", fmt::join(missing, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

void begin_mpi_run(const base::Path& recording, const MpiProfile& profile) {
  if (!is_first(profile)) return;
  create_folder(recording);
  base::replace_file(marker_of(recording, profile), profile.program + "\n");
}

void write_mpi_profile(const base::Path& recording, const MpiProfile& profile) {
  create_folder(recording);
  base::Json json(profile);
  json["alone"] = profile.alone;
  json["sent_outside"] = profile.sent_outside;
  base::replace_file(recording / mpi_folder / fmt::format("{}-{}.json", profile.run, profile.rank),
                     base::to_text(json));
  std::error_code absent;
  if (is_first(profile)) fs::remove(marker_of(recording, profile), absent);
}

bool has_mpi_profiles(const base::Path& recording) { return !files_by_run(recording).empty(); }

std::vector<MpiRunFiles> list_mpi_runs(const base::Path& recording) {
  check_format(recording);
  std::vector<MpiRunFiles> runs;
  for (auto& [run, files] : files_by_run(recording)) runs.push_back({run, std::move(files)});
  base::require(!runs.empty(),
                "{} has no MPI profile; build with `perfcast cc --for mpi-time`, and let the "
                "program reach MPI_Finalize",
                recording.string());
  return runs;
}

MpiRun read_mpi_run(const base::Path& recording, const MpiRunFiles& files) {
  const std::string all = recording / mpi_folder / (files.run + "-*");
  base::require(!files.profiles.empty(),
                "{}: this run has no profile, because it has not reached MPI_Finalize; run the "
                "program again, or remove that file to read the runs before it",
                all);
  MpiRun run;
  for (const base::Path& name : files.profiles) {
    const MpiProfile& one = run.emplace_back(read_one(recording, name));
    base::require(
        name.stem() == fmt::format("{}-{}", one.run, one.rank) && one.ranks == run[0].ranks,
        "{} holds rank {} of {} of the run {}, so it is a stray copy; remove it",
        (recording / name).string(), one.rank, one.ranks, one.run);
  }
  std::ranges::sort(run, {}, &MpiProfile::rank);
  // A file that does not say may be from a run with MASTER_RANK.
  if (run.size() == run[0].ranks || (run.size() == 1 && run[0].alone != false)) return run;
  base::fail(
      "{}: the profile of {} (of {}) is missing. All ranks must reach MPI_Finalize and share that "
      "folder. Copy the missing files there, or remove this run's",
      all, missing_ranks(run), run[0].ranks);
}

}  // namespace perfcast::trace
