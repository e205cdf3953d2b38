#include "rewriter/other_compiler.h"

#include "base/process.h"
#include "base/text.h"

namespace perfcast::rewriter {

std::optional<OtherCompiler> ask_compiler(const std::vector<std::string>& compiler,
                                          const Compilation& compilation) {
  if (compiler.empty()) return std::nullopt;
  std::vector<std::string> argv{"env", "-C", compilation.directory};
  argv.insert(argv.end(), compiler.begin(), compiler.end());
  argv.insert(argv.end(), compilation.flags.begin(), compilation.flags.end());
  argv.insert(argv.end(), {"-E", "-dD", "-x", compilation.language, compilation.file});
  const base::Output output = base::run_and_capture({argv});
  if (!output.status.ok()) return std::nullopt;
  OtherCompiler other;
  FileLine place;
  bool in_system_header = false;
  for (const std::string& line : base::split(output.out, '\n')) {
    const size_t open = line.find('"');
    const size_t close = line.rfind('"');
    if (line.starts_with("# ") && open < close) {  // # 12 "file" flags
      place = {base::Path(line.substr(open + 1, close - open - 1)).filename(),
               std::stoul(line.substr(2))};
      in_system_header = line.find('3', close) != std::string::npos;
      continue;
    }
    if (line.starts_with("#define ") && !in_system_header) {
      other.definitions[line.substr(8, line.find_first_of(" (", 8) - 8)].insert(place);
    } else if (!line.starts_with('#') && !in_system_header &&
               line.find_first_of("[*>(") != std::string::npos) {
      other.code.insert(place);
    }
    ++place.second;
  }
  return other;
}

}  // namespace perfcast::rewriter
