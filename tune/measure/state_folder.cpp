#include "tune/measure/state_folder.h"

#include <fmt/ranges.h>

#include "base/cleanup.h"
#include "base/dependencies.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/job_runner.h"
#include "base/json.h"

namespace perfcast::tune {

namespace fs = std::filesystem;

constexpr int version = 1;
constexpr const char* dependencies_file = "dependencies.json";

StateFolder::StateFolder(const Settings& settings)
    : settings_(settings), root_(fs::absolute(settings.state)) {
  // The working directory counts, because relative paths lead to other files from another one.
  context_ = base::hash_of(base::context_of(settings.launcher) + fs::current_path().string());
  const base::Path marker = root_ / "perfcast-tune.json";
  std::error_code error;
  if (fs::is_directory(root_, error) && !fs::exists(marker)) {
    for (const auto& entry : fs::directory_iterator(root_)) {
      base::require(entry.path().extension() == ".partial" || entry.path().filename() == "lock",
                    "{} holds files that are not from a search; name another folder with --state",
                    settings.state);
    }
  }
  lock_ = base::claim_folder(settings.state, "--state");
  if (!fs::exists(marker))
    base::replace_file(marker, base::to_text(base::Json{{"version", version}}));
  const base::Json found = base::Json::parse(base::read_file(marker), nullptr, false);
  base::require(found.is_object() && found.value("version", base::Json()) == version,
                "{} is damaged, or from a later perfcast; name another folder with --state",
                marker.string());
  fs::create_directories(scratch());
  fs::remove(supervisor());
  fs::copy_file(base::install_root() / base::supervisor_program, supervisor());
}

StateFolder::~StateFolder() { base::discard(scratch()); }

void StateFolder::open_search(const std::string& input, const std::vector<std::string>& command) {
  // The hash covers whatever changes the meaning of a measurement.
  const std::string identity =
      base::hash_of(fmt::format("{}\n{}\n{}\n{}", base::hash_of(input), fmt::join(command, "\n"),
                                fmt::join(settings_.launcher, "\n"), settings_.threads));
  for (std::string name = identity;; name = base::hash_of(name)) {
    folder_ = root_ / name.substr(0, 16);
    const base::Path list = folder_ / dependencies_file;
    if (!fs::exists(list) || base::change_since(list, context_).empty()) break;
  }
  if (settings_.again) fs::remove_all(folder_);
  // Without that list, old outcomes may guide the search, but old runs must not choose the winner.
  if (!fs::exists(folder_ / dependencies_file) && fs::exists(folder_ / "runs")) {
    std::error_code kept_before;
    fs::rename(folder_ / "runs", folder_ / "earlier-runs", kept_before);
  }
  for (const char* part : {"runs", "outcomes", "schedules"}) fs::create_directories(folder_ / part);
}

void StateFolder::depend_on(const base::UsedFiles& used) const {
  if (!fs::exists(folder_ / dependencies_file))
    base::store_dependencies(folder_ / dependencies_file, context_, used);
}

void StateFolder::close_search() {
  folder_ = scratch();
  fs::remove_all(folder_ / "runs");
  fs::create_directories(folder_ / "runs");
}

// A file that a crash of the machine has truncated counts as absent.
std::optional<Outcome> StateFolder::load(const std::string& key) const {
  const base::Path file = folder_ / "outcomes" / (key + ".json");
  if (!fs::exists(file)) return std::nullopt;
  try {
    const base::Json json = base::Json::parse(base::read_file(file));
    const auto status = std::ranges::find(status_names, json.at("status").get<std::string>());
    if (status == status_names.end()) return std::nullopt;
    return Outcome{static_cast<Status>(status - status_names.begin()), json.at("seconds"),
                   json.at("detail")};
  } catch (const base::Json::exception&) {
    return std::nullopt;
  }
}

void StateFolder::save(const std::string& key, const Outcome& outcome) const {
  base::replace_file(folder_ / "outcomes" / (key + ".json"),
                     base::to_text(base::Json{{"status", name_of(outcome.status)},
                                              {"seconds", outcome.seconds},
                                              {"detail", outcome.detail}}));
}

}  // namespace perfcast::tune
