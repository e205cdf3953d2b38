#include "tune/search/state.h"

#include "base/dependencies.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/job_runner.h"
#include "base/json.h"

namespace perfcast::loop {

namespace fs = std::filesystem;

namespace {

constexpr int version = 1;
constexpr const char* dependencies_file = "dependencies.json";

}  // namespace

State::State(const base::Path& root) : root_(fs::absolute(root)) {
  const base::Path marker = root_ / "perfcast-tune.json";
  std::error_code error;
  if (fs::is_directory(root_, error) && !fs::exists(marker)) {
    for (const auto& entry : fs::directory_iterator(root_)) {
      base::require(entry.path().extension() == ".partial" || entry.path().filename() == "lock",
                    "{} holds other files than a search's; name another folder with --state",
                    root.string());
    }
  }
  lock_ = base::claim_folder(root, "--state");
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

State::~State() {
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
}

void State::enter(const std::string& identity, const std::string& context, bool again) {
  for (std::string name = identity;; name = base::hash_of(name)) {
    folder_ = root_ / name.substr(0, 16);
    const base::Path list = folder_ / dependencies_file;
    if (!fs::exists(list) || base::change_since(list, context).empty()) break;
  }
  if (again) fs::remove_all(folder_);
  // Without a list, its outcomes may steer the search, but its runs cannot decide the final.
  if (!fs::exists(folder_ / dependencies_file) && fs::exists(folder_ / "runs")) {
    std::error_code kept_before;
    fs::rename(folder_ / "runs", folder_ / "earlier-runs", kept_before);
  }
  for (const char* part : {"runs", "outcomes", "schedules"}) fs::create_directories(folder_ / part);
}

void State::depend_on(const std::string& context, const base::UsedFiles& used) const {
  if (!fs::exists(folder_ / dependencies_file))
    base::store_dependencies(folder_ / dependencies_file, context, used);
}

void State::leave() {
  folder_ = scratch();
  fs::remove_all(folder_ / "runs");
  fs::create_directories(folder_ / "runs");
}

// A file that a crash of the machine has cut short is as good as none.
std::optional<Outcome> State::recall(const std::string& key) const {
  const base::Path file = folder_ / "outcomes" / (key + ".json");
  if (!fs::exists(file)) return std::nullopt;
  try {
    const base::Json json = base::Json::parse(base::read_file(file));
    const auto status = std::ranges::find(status_names, json.at("status").get<std::string>());
    if (status == status_names.end()) return std::nullopt;
    return Outcome{static_cast<Outcome::Status>(status - status_names.begin()), json.at("seconds"),
                   json.at("detail")};
  } catch (const base::Json::exception&) {
    return std::nullopt;
  }
}

void State::remember(const std::string& key, const Outcome& outcome) const {
  base::replace_file(
      folder_ / "outcomes" / (key + ".json"),
      base::to_text(base::Json{{"status", status_names.at(static_cast<size_t>(outcome.status))},
                               {"seconds", outcome.seconds},
                               {"detail", outcome.detail}}));
}

}  // namespace perfcast::loop
