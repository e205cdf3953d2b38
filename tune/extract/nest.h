// An affine loop nest, as the rewriter extracts it from C or a JSCOP file describes it.
// Sets and maps are in isl's syntax. Only a nest from C has the members that hold C.
#pragma once

#include <cctype>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace perfcast::trace {

// In C text, `hole`, a kind, a number and `hole` again stand for a counter or an access.
inline constexpr char hole = '\1';
enum class Hole : char { counter = 'i', access = 'a' };
inline std::string hole_for(Hole kind, size_t index) {
  return std::string{hole, static_cast<char>(kind)} + std::to_string(index) + hole;
}

// An integer that the nest does not change.
struct NestParameter {
  std::string id;    // in isl
  std::string text;  // the user's expression
  std::string name;  // of our copy of it, a `long`
};

// An array, or a scalar.
struct NestVariable {
  enum class Home : uint8_t {
    outside,
    local,  // a scalar that the nest declares
    heap    // an array that the nest declares, or a private copy for each iteration
  };
  std::string id;
  std::string name;    // "a", "grid->u"
  std::string member;  // after the subscripts: ".x"
  std::string type;    // of an element
  std::string start;   // a pointer to its first row; empty if no pointer can reach it
  unsigned rank = 0;
  std::vector<std::string> extents;  // with these, a[i][j] is written a[i * extents[0] + j]
  Home home = Home::outside;
  bool pointer = false;  // so it may be any other variable
  bool floating = false;
  bool constant = false;
  bool outlives = true;  // its values may be read after the nest
};

struct NestAccess {
  size_t variable = 0;
  bool reads = false;
  bool writes = false;       // always; a write that may not happen reads too
  bool conditional = false;  // so it cannot be moved out of its statement
  std::string index;         // instance -> element
  std::string relation;      // `index`, where the access can happen
  std::string text;
};

struct NestCounter {
  std::string name;
  std::string type;
};

struct NestStatement {
  std::string name;
  unsigned line = 0;
  std::vector<NestCounter> counters;
  std::string domain;
  std::string schedule;  // the original one
  std::vector<NestAccess> accesses;
  std::string text;
  unsigned operations = 1;
  bool calls = false;
};

struct Nest {
  std::string function;
  unsigned first_line = 0;
  unsigned last_line = 0;
  std::vector<NestParameter> parameters;
  std::vector<NestVariable> variables;
  std::vector<NestStatement> statements;
  std::vector<NestStatement> epilogue;  // copies the last private values back

  // All of the above is true only if these hold, and if no two variables overlap.
  std::string assumed = "{ : }";      // of the parameters
  std::vector<std::string> pinned;    // conditions in C, on macros and types
  std::vector<std::string> pointers;  // that parameters or arrays are reached through: not null

  size_t begin = 0;  // the bytes of the file that it takes
  size_t end = 0;
  std::string indent;
  std::vector<std::string> outer_counters;  // declared before it
  std::set<std::string> names;              // in use in the file and its headers
};

// The start of a name for something of ours that stands for the expression: "s_n_" for s->n.
inline std::string stem_of(const std::string& expression) {
  std::string name;
  for (const unsigned char letter : expression) {
    if (std::isalpha(letter) != 0 || (!name.empty() && std::isdigit(letter) != 0)) {
      name += static_cast<char>(letter);
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  return name.empty() ? "size_" : name.back() == '_' ? name : name + '_';
}

// Adds `wanted` to the names, with digits at its end if it is taken.
inline std::string fresh_name(std::set<std::string>& names, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !names.insert(name).second; ++number) name = wanted + std::to_string(number);
  return name;
}

}  // namespace perfcast::trace
