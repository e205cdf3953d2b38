#include "cli/verbs.h"

namespace perfcast::cli {

void list_machines(const MachinesOptions& options) {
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
  deliver(text, stdout, options.json, [&] { return report::machines_json(loaded); });
}

}  // namespace perfcast::cli
