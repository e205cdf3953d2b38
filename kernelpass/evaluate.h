// Lets Clang work out values that a user typed, with the macros and types of a source.
#pragma once

#include "kernelpass/compile.h"

namespace perfcast::kernelpass {

struct Expression {
  std::string origin;  // what an error calls it, as in "--arg n"
  std::string type;
  std::string text;   // an initialiser without its braces: "4 * N", or "1, 2" for a vector
  bool list = false;  // it gives any number of values of the type
  std::string name;   // by which those after it may use it, if it is an integer
};

// The bytes of each value. Throws base::UsageError for one that is no constant, or does not fit.
std::vector<std::vector<uint8_t>> evaluate(SourceUnit unit, const trace::Device& device,
                                           const std::vector<Expression>& expressions);

}  // namespace perfcast::kernelpass
