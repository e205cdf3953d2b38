// The options that every verb with a result spells and treats alike.
#pragma once

#include <optional>

#include "base/job.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "machines/reader.h"
#include "report/chart/chart.h"

namespace perfcast::cli {

// --json, --html and --plot. Each is empty if nobody asked for it.
struct ResultFiles {
  std::string json;
  std::string html;
  std::string plot;

  // `picture` says what --plot draws; without one there is no such option.
  void declare(Flags& flags, const char* picture = nullptr);
  // Fails now, and not after a long wait, if one of these or of the verb's `others` could not be
  // written, is named twice, or is one of the inputs.
  void check(const std::vector<std::string>& inputs, std::vector<std::string> others = {}) const;

  using Text = std::function<std::string()>;
  using Picture = std::function<std::string(report::ImageFormat)>;
  // For `deliver`.
  std::vector<Form> forms(Text as_json, Text as_html, const Picture& as_plot = {},
                          std::vector<Form> others = {}) const;
};

// --set and --cache.
void add_overrides(Flags& flags, machines::Overrides& overrides);

// Those values of -m that are inputs, and not presets.
std::vector<std::string> machine_files(std::vector<std::string> names);

// The files that a program may read or write: its standard input, and those that its words name, as
// `in.dat` and `--input=in.dat` do.
std::vector<std::string> files_named_by(const std::vector<std::string>& words);

// --jobs and --launcher.
struct JobOptions {
  std::optional<uint64_t> jobs;
  base::Launcher launcher;

  // `what` is the jobs' name in the plural, and `usual` says how many there are by default.
  void declare(Flags& flags, const char* what, const std::string& usual = "1");
};

}  // namespace perfcast::cli
