#include "kernelpass/prototypes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "base/text.h"

namespace perfcast::kernelpass {
namespace {

// Builtins whose parameters all have their result's type.
struct Family {
  const char* macro;
  int parameters;
  const char* names;
};
constexpr std::array families{
    Family{"PC_REALS", 1,
           "acos asin atan cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10 log1p "
           "log2 rint round rsqrt sin sinh sqrt tan tanh trunc"},
    Family{"PC_REALS", 2, "atan2 copysign fmax fmin fmod hypot max min pow"},
    Family{"PC_REALS", 3, "clamp fma mad"},
    Family{"PC_INTEGERS", 1, "clz popcount"},
    Family{"PC_INTEGERS", 2, "max min mul_hi rotate"},
    Family{"PC_INTEGERS", 3, "clamp"},
    Family{"PC_WORDS", 2, "mul24"},
    Family{"PC_WORDS", 3, "mad24"}};

std::set<std::string_view> called_in(std::string_view code) {
  std::set<std::string_view> names;
  for (size_t start = 0, i = 0; i < code.size(); ++i) {
    if (std::isalnum(static_cast<unsigned char>(code[i])) != 0 || code[i] == '_') continue;
    if (code[i] == '(' && i > start) names.insert(code.substr(start, i - start));
    start = i + 1;
  }
  return names;
}

// The as_ conversions are macros of the small header that has the types.
bool needs_no_builtin(std::string_view name) {
  if (name.ends_with("_half") || name.starts_with("pc_pixel_")) return false;
  return name.starts_with("pc_") || name.starts_with("PC_") || name.starts_with("as_");
}

}  // namespace

std::optional<std::string> prototypes_for(std::string_view code) {
  std::string text;
  for (const std::string_view name : called_in(code)) {
    if (needs_no_builtin(name)) continue;
    const size_t before = text.size();
    for (const Family& family : families) {
      if (std::ranges::count(base::split(family.names, ' '), name) > 0)
        text += fmt::format("{}({}, {})\n", family.macro, family.parameters, name);
    }
    if (text.size() == before) return std::nullopt;
  }
  return text;
}

}  // namespace perfcast::kernelpass
