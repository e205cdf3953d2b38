// Checks the output paths that the user has named, so that a mistake is reported before a long run
// and destroys no file. An empty name means that the output was not requested.
#pragma once

#include <string>
#include <vector>

namespace perfcast::base {

// Throws Error if a file could not be written, and UsageError if it is named twice.
void check_writable(const std::vector<std::string>& files);
// Throws UsageError if an output is the input, or a part of it if that is a folder.
void check_apart(const std::string& input, const std::vector<std::string>& outputs);
// Throws UsageError if this command has read the file.
void check_unread(const std::string& output);
// Whether it is "-" or another name for stdout.
bool is_stdout(const std::string& file);

}  // namespace perfcast::base
