#include "analysis/machines/machines.h"

#include "base/error.h"
#include "cli/shared_flags.h"
#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct MachinesOptions : analysis::MachinesRequest {
  bool toml = false;
  ResultFiles files;
  bool calibrate = false;
  std::string device;
  std::string output;
};

int list_machines(const MachinesOptions& options) {
  options.files.check(machine_files(options.names));
  const analysis::Machines loaded = load_machines(options);
  base::require<base::UsageError>(!options.toml || options.names.size() == 1,
                                  "--toml needs the name of one machine");
  deliver(options.toml ? machines::machine_text(options.names[0]) : machines_text(loaded), stdout,
          options.files.forms([&] { return machines_json(loaded); },
                              [&] { return machines_html(loaded); }));
  return 0;
}

int calibrate(const MachinesOptions& options) {
  const std::string file = options.output.empty() ? "-" : options.output;
  base::check_writable({file});
  deliver("", stdout, {{file, [&] {
                          return options.device.empty()
                                     ? analysis::calibrate(options.overrides)
                                     : analysis::calibrate_device(options.device);
                        }}});
  if (file != "-") say(fmt::format("wrote {0}; use it with -m {0}", file));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<MachinesOptions>();
  flags.list({"machine,-m,--machine", "MACHINE", "a preset or a TOML file"}, options->names, true);
  add_overrides(flags, options->overrides);
  options->files.declare(flags);
  flags.toggle("--toml", "print the machine's TOML file, as a start for your own", options->toml);
  flags.exclude("--toml", {"--set", "--cache", "--json", "--html"});
  flags.toggle("--calibrate", "measure this CPU or a GPU, and write its file", options->calibrate);
  flags.text({"--device", "NAME", "calibrate this OpenCL device, by number or part of its name"},
             options->device);
  flags.exclude("--device", {"--cache"});
  flags.text({"-o,--output", "FILE", "write the calibrated machine here (default: stdout)"},
             options->output);
  flags.exclude("--calibrate", {"--machine", "--set", "--toml", "--json", "--html"});
  return [options] {
    base::require<base::UsageError>(options->calibrate || options->output.empty(),
                                    "-o is for --calibrate; to keep a preset, use --toml > FILE");
    base::require<base::UsageError>(options->calibrate || options->device.empty(),
                                    "--device is for --calibrate");
    return options->calibrate ? calibrate(*options) : list_machines(*options);
  };
}

}  // namespace

Verb machines_verb() {
  return {"machines", "List, show, check or calibrate machines",
          "  perfcast machines\n"
          "  perfcast machines v100 --set L1.size=64K\n"
          "  perfcast machines v100 --toml > my-gpu.toml\n"
          "  perfcast machines host --toml > my-cpu.toml\n"
          "  perfcast machines --calibrate -o my-cpu.toml\n"
          "  perfcast machines --calibrate --device 0 -o my-gpu.toml",
          declare};
}

}  // namespace perfcast::cli
