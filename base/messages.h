// What perfcast writes to the terminal while it works.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace perfcast::base {

// Writes "perfcast: MESSAGE" on stderr.
void say(std::string_view message);
// Throws Error if the text cannot be written whole.
void print(const std::string& text, std::FILE* stream);

}  // namespace perfcast::base
