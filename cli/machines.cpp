#include "cli/verbs.h"

namespace perfcast::cli {
namespace {

struct MachinesOptions {
  std::vector<std::string> names;
  machines::Overrides overrides;
  bool toml = false;
  std::string json;
};

int list_machines(const MachinesOptions& options) {
  std::vector<machines::Machine> loaded;
  std::string text;
  for (const std::string& name : options.names.empty() ? machines::preset_names() : options.names) {
    loaded.push_back(machines::load_machine(name, options.overrides));
    if (!text.empty()) text += "\n";
    text += options.toml ? machines::machine_text(name) : report::machine_text(loaded.back());
  }
  base::require<base::UsageError>(!options.toml || options.names.size() == 1,
                                  "--toml needs the name of one machine");
  if (options.names.empty()) text = report::machine_list_text(loaded);
  deliver(text, stdout, {{options.json, [&] { return report::machines_json(loaded); }}});
  return 0;
}

Action declare(Flags& flags) {
  const auto options = std::make_shared<MachinesOptions>();
  flags.list({"machine,-m,--machine", "MACHINE", "a preset or a TOML file"}, options->names, true);
  add_overrides(flags, options->overrides);
  flags.text({"--json", "FILE", "write it as JSON too; - is stdout"}, options->json);
  flags.toggle("--toml", "print its file, as a start for your own", options->toml);
  flags.exclude("--toml", {"--set", "--cache", "--json"});
  return [options] { return list_machines(*options); };
}

}  // namespace

Verb machines_verb() {
  return {"machines", "List the presets, or show and check a machine",
          "  perfcast machines\n"
          "  perfcast machines v100 --set L1.size=64K\n"
          "  perfcast machines v100 --toml > my-gpu.toml",
          declare};
}

}  // namespace perfcast::cli
