#include "cli/shared_flags.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "base/words.h"

namespace perfcast::cli {

void ResultFiles::declare(Flags& flags, const char* picture) {
  flags.text({"--json", "FILE", "also write the result as JSON; - is stdout"}, json);
  flags.text({"--html", "FILE", "also write the result as an offline HTML page"}, html);
  if (picture != nullptr)
    flags.text({"--plot", "FILE", fmt::format("draw {}, as .png or .svg", picture)}, plot);
}

void ResultFiles::check(const std::vector<std::string>& inputs,
                        std::vector<std::string> others) const {
  others.insert(others.end(), {json, html, plot});
  base::check_writable(others);
  for (const std::string& input : inputs) base::check_apart(input, others);
  if (!plot.empty()) report::image_format(plot);
}

std::vector<Form> ResultFiles::forms(Text as_json, Text as_html, const Picture& as_plot,
                                     std::vector<Form> others) const {
  others.insert(others.end(), {{json, std::move(as_json)},
                               {html, std::move(as_html)},
                               {plot, [=, this] { return as_plot(report::image_format(plot)); }}});
  return others;
}

void add_overrides(Flags& flags, machines::Overrides& overrides) {
  flags.list({"--set", "KEY=VALUE", "change one parameter of the machine"}, overrides.sets);
  flags.list({"--cache", "SPEC",
              "replace the caches, once per level:\nNAME=SIZE,WAYS,LINE[,POLICY][,WRITE]"},
             overrides.caches);
}

std::vector<std::string> machine_files(std::vector<std::string> names) {
  std::erase_if(names, [presets = machines::preset_names()](const std::string& name) {
    return std::ranges::count(presets, base::lower_case(name)) > 0;
  });
  return names;
}

std::vector<std::string> files_named_by(const std::vector<std::string>& words) {
  std::vector<std::string> files{"/dev/stdin"};
  for (const std::string& word : words) {
    for (const std::string& name : {word, word.substr(word.find('=') + 1)}) {
      std::error_code too_long;
      if (!std::filesystem::is_directory(name, too_long)) files.push_back(name);
    }
  }
  return files;
}

void JobOptions::declare(Flags& flags, const char* what, const std::string& usual) {
  flags.number({"--jobs", "N", fmt::format("run N {} at once\n(default: {})", what, usual)}, jobs,
               1, 4096);
  flags.parsed({"--launcher", "COMMAND", "start each job with this command, such as 'srun -n1'"},
               [this](const std::string& text) { launcher = base::split_words(text); });
}

}  // namespace perfcast::cli
