#include "gpu/report/caveats.h"

#include <fmt/ranges.h>

#include "gpu/report/breakdown.h"

namespace perfcast::report {

bool is_estimated(const LaunchReport& launch) {
  return launch.simulation && launch.simulation->simulated_groups < launch.simulation->groups;
}

std::string launch_tag(const LaunchReport& launch) {
  std::string tag = fmt::format("launch {}", launch.launch.number);
  const trace::Status status = launch.launch.verdict.status;
  // Its status is "skipped" too, but only its check was.
  if (is_estimated(launch)) return tag + ", estimated";
  return status == trace::Status::verified ? tag : tag + ", " + name_of(status);
}

std::string caveats_on(const LaunchReport& launch, const Report& report) {
  std::vector<std::string> notes = notes_on(launch, report);
  const std::string& reason = launch.launch.verdict.reason;
  if (!reason.empty()) notes.insert(notes.begin(), reason.ends_with('.') ? reason : reason + ".");
  return fmt::format("{}", fmt::join(notes, " "));
}

}  // namespace perfcast::report
