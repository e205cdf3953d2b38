// What the verbs write: messages, text, and results in other forms.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/style.h"

namespace perfcast::cli {

// "perfcast: ..." on stderr.
void say(std::string_view message);
void print(const std::string& text, std::FILE* stream);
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
// Fails now, and not after a long wait, if a file could not be written or is named twice.
void check_writable(const std::vector<std::string>& files);

// Throws base::UsageError if one of them is the input, or a part of it if that is a folder.
void check_apart(const std::string& input, const std::vector<std::string>& outputs);

// Whether one of them goes to stdout, by any name. An app's own output must then go to stderr.
bool takes_stdout(const std::vector<std::string>& outputs);

}  // namespace perfcast::cli
