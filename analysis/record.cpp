#include "analysis/record.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <set>
#include <thread>

#include "base/app.h"
#include "base/json.h"
#include "base/messages.h"
#include "base/output_file.h"
#include "base/preload.h"
#include "base/text.h"
#include "machines/reader.h"
#include "trace/recording/folder.h"
#include "trace/recording/launch_filter.h"
#include "trace/recording/totals.h"

namespace perfcast::analysis {
namespace {

namespace fs = std::filesystem;

// Nothing but a recording is ever moved or deleted.
bool is_ours_or_absent(const fs::path& folder) {
  std::error_code ignored;
  return !fs::exists(folder, ignored) || trace::is_only_a_recording(folder) ||
         (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored));
}

// Whoever reads or writes a recording holds a shared lock on its folder.
base::Descriptor lock(const fs::path& folder, int how) {
  base::Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  base::require(::flock(descriptor.get(), how) == 0 || errno != EWOULDBLOCK,
                "another perfcast is using {}; wait for it, or name another folder with -o",
                folder.string());
  return descriptor;
}

// One perfcast at a time moves the recordings in a folder, which takes a moment. A lock that lasts
// is another program's, as from `flock .`.
base::Descriptor lock_parent(const fs::path& folder) {
  base::Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int tries = 0;
       tries < 300 && ::flock(descriptor.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return descriptor;
}

void create(const fs::path& folder) {
  trace::create_recording(folder);
  trace::note_start(folder);
  hold_recording(folder);
}

// Nothing is moved until the new recording exists, and no folder under these names is half gone.
void rotate(const fs::path& folder, const fs::path& old) {
  const base::Draft fresh(folder);
  const base::Draft oldest(folder);
  create(fresh.path());
  fs::permissions(fresh.path(), fs::status(folder).permissions());
  if (fs::exists(old)) fs::rename(old, oldest.path());
  fs::rename(folder, old);
  fs::rename(fresh.path(), folder);
}

bool start_recording(const fs::path& folder) {
  const fs::path old = folder.string() + ".old";
  std::error_code named_below;
  fs::create_directories(folder.parent_path(), named_below);
  const base::Descriptor turn = lock_parent(folder.parent_path());
  const bool rotates = trace::is_recording(folder);
  lock(folder, LOCK_EX | LOCK_NB);
  if (rotates) lock(old, LOCK_EX | LOCK_NB);
  base::require(is_ours_or_absent(folder),
                "{} is not a recording, or holds other files too; name another folder with -o",
                folder.string());
  base::require(!rotates || is_ours_or_absent(old),
                "the recording in {} cannot be kept as {}, which exists and is not a recording; "
                "move that, or use -o",
                folder.string(), old.string());
  try {
    if (rotates) {
      rotate(folder, old);
    } else if (fs::exists(folder)) {
      create(folder);
    } else {
      const base::Draft fresh(folder);
      create(fresh.path());
      fs::rename(fresh.path(), folder);
    }
    return true;
  } catch (const std::runtime_error& error) {
    base::say(fmt::format("{}; the app runs without being recorded", error.what()));
    return false;
  }
}

// False if a part is missing. The recorders live in the app, and cannot change its exit status.
bool finish_recording(const fs::path& folder) try {
  constexpr uintmax_t least_free = 64 << 10;
  const fs::space_info space = fs::space(folder);
  base::require(space.capacity == 0 || space.free >= least_free, "{}", std::strerror(ENOSPC));
  trace::note_end(folder);
  for (const uint32_t process : trace::list_processes(folder)) {
    base::require(trace::read_totals(folder, process).header.stopped == 0,
                  "the recorder stopped, for the reason above");
  }
  return true;
} catch (const std::runtime_error& error) {
  base::say(fmt::format("{} is incomplete: {}", folder.string(), error.what()));
  return false;
}

// A slip in -k would otherwise show only in the report, long after the run.
void check_selection(const fs::path& folder, const gpu::Selection& selection) {
  if (selection.kernel.empty() && selection.skip == 0) return;
  const trace::Recording recording = trace::open_recording(folder);
  if (!recording.launches.empty()) return;
  std::set<std::string> kernels;
  for (const trace::LaunchTotal& total : recording.launch_totals) kernels.insert(total.kernel);
  base::say(
      fmt::format("no launch matched -k and -s, so none was recorded in full; the app launched {}",
                  kernels.empty() ? "no kernel" : fmt::to_string(fmt::join(kernels, ", "))));
}

constexpr std::chrono::duration<double> long_wait(3);

void point_to_predict(const fs::path& folder) {
  const trace::Recording recording = trace::open_recording(folder);
  for (const trace::Launch& launch : recording.launches) {
    if (launch.seconds < long_wait.count() ||
        recording.programs[launch.program].device.type != "cpu")
      continue;
    base::say(fmt::format(
        "this CPU took {} to compute {}; `perfcast predict` simulates a kernel at any size without "
        "computing it, and `perfcast replay --dump-source` gives its source",
        base::format_seconds(*launch.seconds), base::printable(launch.kernel)));
    return;
  }
}

std::string identity_json(const machines::Gpu& machine) {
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

std::map<std::string, std::string> recorder_environment(const RecordRequest& request,
                                                        const fs::path& folder) {
  const gpu::Selection& selection = request.selection;
  const trace::LaunchFilter checked(selection.kernel, 0, std::nullopt);
  std::map<std::string, std::string> environment{
      {"PERFCAST_OUTPUT", folder},
      {"PERFCAST_KERNEL", selection.kernel},
      {"PERFCAST_SKIP", selection.skip > 0 ? std::to_string(selection.skip) : ""},
      {"PERFCAST_COUNT", selection.count ? std::to_string(*selection.count) : ""},
      {"PERFCAST_ALL", request.all ? "1" : ""},
      {"PERFCAST_AS",
       request.as_machine.empty() ? "" : identity_json(machines::load_gpu(request.as_machine))}};
  if (const std::string& name = request.as_machine.empty() ? request.machine : request.as_machine;
      !name.empty())
    environment["PERFCAST_MACHINE"] =
        fs::is_regular_file(name) ? fs::absolute(name).string() : name;
  base::preload(environment, "libtrace.so");
  return environment;
}

}  // namespace

void hold_recording(const std::string& folder) {
  static std::vector<base::Descriptor> held;
  held.push_back(lock(folder, LOCK_SH));
}

RecordResult record(const RecordRequest& request) {
  fs::path folder = fs::weakly_canonical(fs::absolute(request.output));
  if (!folder.has_filename()) folder = folder.parent_path();
  base::Command command{.argv = request.app, .environment = recorder_environment(request, folder)};
  base::require_app(
      request.app);  // before the old recording is moved, so that a slip loses nothing
  const bool written = start_recording(folder);
  if (!written) command.environment.clear();
  if (written && request.ready) request.ready();
  if (request.stdout_is_taken) command.descriptors[STDOUT_FILENO] = STDERR_FILENO;
  try {
    const auto start = std::chrono::steady_clock::now();
    const base::ExitStatus app = base::run_in_foreground(command);
    const bool whole = written && finish_recording(folder);
    if (whole) check_selection(folder, request.selection);
    if (whole && std::chrono::steady_clock::now() - start > long_wait) point_to_predict(folder);
    return {app, written, whole};
  } catch (const base::SpawnError& error) {
    throw base::AppNotStarted(error);
  }
}

}  // namespace perfcast::analysis
