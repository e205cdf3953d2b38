// What the verbs write: messages, text, and results in other forms.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "base/messages.h"
#include "base/output_checks.h"
#include "base/process.h"
#include "report/style.h"

namespace perfcast::cli {

using base::say;

// Colour only on a terminal, and never if NO_COLOR is set.
report::Style style_for(std::FILE* stream);

// One form of a result, such as JSON. `file` is empty if nobody asked for it, and "-" for stdout.
struct Form {
  std::string file;
  std::function<std::string()> content;
};

// Writes the forms, and the text unless one of them has taken its place. A file that the command
// has read is never replaced.
void deliver(const std::string& text, std::FILE* stream, const std::vector<Form>& forms);

// Whether one of them goes to stdout, by any name. An app's own output must then go to stderr.
bool takes_stdout(const std::vector<std::string>& outputs);

// Returns the app's exit code, or dies of its signal, so that our caller sees how the app ended.
int end_as(const base::ExitStatus& app);

}  // namespace perfcast::cli
