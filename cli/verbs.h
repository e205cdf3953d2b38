// One function, and one file, for each verb. They throw base::Error.
#pragma once

#include <cstdio>
#include <span>

#include "base/process.h"
#include "cli/options.h"
#include "report/report.h"

namespace perfcast::cli {

class AppNotStarted : public base::Error {
 public:
  AppNotStarted(const std::string& message, int exit_code) : Error(message), exit_code(exit_code) {}
  int exit_code;  // as a shell's: 127 if it was not found, else 126
};

// These two tell how the app ended.
base::ExitStatus run(const RecordOptions& recording, AnalysisOptions analysis);
struct Recorded {
  base::ExitStatus app;
  bool written = false;
};
Recorded record(const RecordOptions& options);

void replay(AnalysisOptions options);
void report(const AnalysisOptions& options, std::FILE* text);
void list_machines(const MachinesOptions& options);

// "perfcast: ..." on stderr.
void say(std::string_view message);
// Writes the JSON to its file, if one is named, and the text unless the JSON has taken its place.
void deliver(const std::string& text, std::FILE* stream, const std::string& json_file,
             const std::function<std::string()>& json);
// Fails now, and not after a long wait, if the file could not be written.
void check_writable(const std::string& file);

}  // namespace perfcast::cli
