// A command that a user has typed as one text. LLVM splits it, so this is a library of its own,
// perfcast_words, that stays out of what is loaded into users' programs.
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

// At blanks, with quotes and backslashes as in a shell, and nothing else of one.
std::vector<std::string> split_words(const std::string& text);

}  // namespace perfcast::base
