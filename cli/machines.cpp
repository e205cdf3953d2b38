#include "analysis/machines/machines.h"
#include "cli/verbs.h"
#include "machines/calibrate/fit.h"
#include "machines/this_cpu.h"
#include "analysis/machines/calibration_text.h"

namespace perfcast::cli {
namespace {

struct MachinesOptions {
  std::vector<std::string> names;
  machines::Overrides overrides;
  bool toml = false;
  ResultFiles files;
  bool calibrate = false;
  std::string output;
};

// Gives its description.
std::string add_machine(report::Machines& loaded, const std::string& name,
                        const machines::Overrides& all) {
  const machines::Kind kind = machines::kind_of(name);
  const machines::Overrides overrides = overrides_for(kind, all, true);
  if (kind == machines::Kind::cluster)
    return report::machine_text(loaded.clusters.emplace_back(load_cluster(name, overrides)));
  return kind == machines::Kind::gpu
             ? report::machine_text(loaded.gpus.emplace_back(load_gpu(name, overrides)))
             : report::machine_text(loaded.cpus.emplace_back(load_cpu(name, overrides)));
}

// Options that name no kind are for the GPUs.
std::string add_presets(report::Machines& loaded, const machines::Overrides& all) {
  for (const std::string& name : preset_names(machines::Kind::gpu)) add_machine(loaded, name, all);
  for (const std::string& name : preset_names(machines::Kind::cpu)) {
    try {
      add_machine(loaded, name, overrides_for(machines::Kind::cpu, all, false));
    } catch (const base::UsageError&) {
      throw;
    } catch (const base::Error& error) {  // `host`, where it cannot be read
      say(fmt::format("{} is left out: {}", name, error.what()));
    }
  }
  for (const std::string& name : preset_names(machines::Kind::cluster))
    add_machine(loaded, name, overrides_for(machines::Kind::cluster, all, false));
  return report::machine_list_text(loaded);
}

int list_machines(const MachinesOptions& options) {
  options.files.check(machine_files(options.names));
  report::Machines loaded;
  std::string text;
  for (const std::string& name : options.names)
    text += (text.empty() ? "" : "\n") + add_machine(loaded, name, options.overrides);
  base::require<base::UsageError>(!options.toml || options.names.size() == 1,
                                  "--toml needs the name of one machine");
  if (options.toml) text = machines::machine_text(options.names[0]);
  if (options.names.empty()) text = add_presets(loaded, options.overrides);
  for (const auto& [kind, shown] : {std::pair(machines::Kind::gpu, loaded.gpus.size()),
                                    std::pair(machines::Kind::cpu, loaded.cpus.size()),
                                    std::pair(machines::Kind::cluster, loaded.clusters.size())}) {
    base::require<base::UsageError>(
        shown > 0 || overrides_for(kind, options.overrides, false).empty(),
        "an option starts with '{}.', but no {} is named", names_of(kind).key, names_of(kind).noun);
  }
  deliver(text, stdout,
          options.files.forms([&] { return machines_json(loaded); },
                              [&] { return machines_html(loaded); }));
  return 0;
}

int calibrate(const MachinesOptions& options) {
  const std::string file = options.output.empty() ? "-" : options.output;
  base::check_writable({file});
  const machines::Cpu host =
      load_cpu_with_caches(std::string(machines::this_cpu_name), options.overrides);
  const machines::Measurements measured = measure_this_cpu(host.levels, say);
  const std::string text =
      report::calibration_text(fit(host, measured), measured, machines::nearest_preset());
  deliver("", stdout, {{file, [&] { return std::string(text); }}});
  if (file != "-") say(fmt::format("wrote {0}; use it with -m {0}", file));
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<MachinesOptions>();
  flags.list({"machine,-m,--machine", "MACHINE", "a preset or a TOML file"}, options->names, true);
  add_overrides(flags, options->overrides);
  options->files.declare(flags);
  flags.toggle("--toml", "print its file, as a start for your own", options->toml);
  flags.exclude("--toml", {"--set", "--cache", "--json", "--html"});
  flags.toggle("--calibrate", "measure this CPU, and write its file", options->calibrate);
  flags.text({"-o,--output", "FILE", "where --calibrate writes; the default is stdout"},
             options->output);
  flags.exclude("--calibrate", {"--machine", "--set", "--toml", "--json", "--html"});
  return [options] {
    base::require<base::UsageError>(options->calibrate || options->output.empty(),
                                    "-o is for --calibrate; to keep a preset, use --toml > FILE");
    return options->calibrate ? calibrate(*options) : list_machines(*options);
  };
}

}  // namespace

Verb machines_verb() {
  return {"machines", "List the presets, show and check a machine, or measure this CPU",
          "  perfcast machines\n"
          "  perfcast machines v100 --set L1.size=64K\n"
          "  perfcast machines v100 --toml > my-gpu.toml\n"
          "  perfcast machines host --toml > my-cpu.toml\n"
          "  perfcast machines --calibrate -o my-cpu.toml",
          declare};
}

}  // namespace perfcast::cli
