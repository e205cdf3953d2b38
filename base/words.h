// Splits a command line that the user gave as one string. That uses LLVM, so it is a separate
// library, perfcast_words, which is never loaded into users' programs.
#pragma once

#include <string>
#include <vector>

namespace perfcast::base {

namespace words {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

}  // namespace words

// Splits at blanks. Quotes and backslashes work as in a shell, but nothing is expanded.
std::vector<std::string> split_words(const std::string& text);

}  // namespace perfcast::base
