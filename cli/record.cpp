#include "base/json.h"
#include "base/preload.h"
#include "cli/verbs.h"
#include "trace/recording/launch_filter.h"

namespace perfcast::cli {
namespace {

namespace fs = std::filesystem;

// Nothing but a recording is ever moved or deleted.
bool is_ours_or_absent(const fs::path& folder) {
  std::error_code ignored;
  return !fs::exists(folder, ignored) || trace::is_only_a_recording(folder) ||
         (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored));
}

bool start_recording(const fs::path& folder) {
  const fs::path old = folder.string() + ".old";
  const bool rotates = trace::is_recording(folder);
  base::require(is_ours_or_absent(folder),
                "{} is not a recording, or holds other files too; name another folder with -o",
                folder.string());
  base::require(
      !rotates || is_ours_or_absent(old),
      "the recording in {} cannot be kept as {}, which is something else; move that, or use -o",
      folder.string(), old.string());
  try {
    if (rotates) {
      fs::remove_all(old);
      fs::rename(folder, old);
    }
    trace::create_recording(folder);
    return true;
  } catch (const std::runtime_error& error) {
    say(fmt::format("{}; the app runs without being recorded", error.what()));
    return false;
  }
}

std::string pose_json(const machines::Machine& machine) {
  const machines::Identity& identity = machine.identity;
  return base::to_text(base::Json{{"machine", machine.name},
                                  {"name", identity.device},
                                  {"vendor", identity.vendor},
                                  {"vendor_id", identity.vendor_id},
                                  {"compute_units", machine.sms},
                                  {"max_work_group_size", machine.max_group_size},
                                  {"local_memory", identity.local_per_group},
                                  {"warp_width", machine.warp_width},
                                  {"compute_capability", identity.compute_capability}});
}

std::map<std::string, std::string> recorder_environment(const RecordOptions& options,
                                                        const fs::path& folder) {
  const Selection& selection = options.selection;
  const trace::LaunchFilter checked(selection.kernel, 0, std::nullopt);
  std::map<std::string, std::string> environment{
      {"PERFCAST_OUTPUT", folder},
      {"PERFCAST_KERNEL", selection.kernel},
      {"PERFCAST_SKIP", selection.skip > 0 ? std::to_string(selection.skip) : ""},
      {"PERFCAST_COUNT", selection.count ? std::to_string(*selection.count) : ""},
      {"PERFCAST_ALL", options.all ? "1" : ""},
      {"PERFCAST_AS", options.pose.empty() ? "" : pose_json(machines::load_machine(options.pose))}};
  base::preload(environment, "libtrace.so");
  return environment;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<RecordOptions>();
  add_recording(flags, *options);
  return [options] { return end_as(record(*options).app); };
}

}  // namespace

Recorded record(const RecordOptions& options) {
  base::require<base::UsageError>(!options.output.empty(), "-o needs the name of a folder");
  fs::path folder = fs::weakly_canonical(fs::absolute(options.output));
  if (!folder.has_filename()) folder = folder.parent_path();
  base::Command command{.argv = options.app, .environment = recorder_environment(options, folder)};
  require_app(options.app);  // before the old recording is moved, so that a slip loses nothing
  const bool written = start_recording(folder);
  if (!written) command.environment.clear();
  try {
    return {base::run_in_foreground(command), written};
  } catch (const base::SpawnError& error) {
    throw AppNotStarted(error);
  }
}

Verb record_verb() {
  return {"record", "Run the app given after --, and record its launches",
          "  perfcast record -o app.rec -- ./app input.dat\n"
          "  perfcast record -k '^gemm' -s 10 -c 1 -- mpirun -n 4 ./app",
          declare};
}

}  // namespace perfcast::cli
