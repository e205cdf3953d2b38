#include "rewriter/command_line.h"

#include <clang/Driver/Options.h>
#include <clang/Driver/Types.h>
#include <clang/Tooling/CompilationDatabase.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Support/CommandLine.h>

#include <algorithm>

#include "base/error.h"

namespace perfcast::rewriter {
namespace {

namespace option = clang::driver::options;
using Kind = Argument::Kind;

// A list of what matters, since gcc has many options that Clang would refuse.
bool changes_parsing(const llvm::opt::Arg& argument) {
  for (const option::ID id : {option::OPT_I_Group,
                              option::OPT_D,
                              option::OPT_U,
                              option::OPT_isystem,
                              option::OPT_iquote,
                              option::OPT_idirafter,
                              option::OPT_include,
                              option::OPT_imacros,
                              option::OPT__sysroot_EQ,
                              option::OPT_std_EQ,
                              option::OPT_stdlib_EQ,
                              option::OPT_ansi,
                              option::OPT_O_Group,
                              option::OPT_pthread,
                              option::OPT_nostdinc,
                              option::OPT_nostdincxx,
                              option::OPT_march_EQ,
                              option::OPT_m_x86_Features_Group,
                              option::OPT_m32,
                              option::OPT_m64,
                              option::OPT_target,
                              option::OPT_fopenmp,
                              option::OPT_fopenmp_EQ,
                              option::OPT_fopenmp_simd,
                              option::OPT_fPIC,
                              option::OPT_fpic,
                              option::OPT_fno_exceptions,
                              option::OPT_fno_rtti,
                              option::OPT_ffast_math,
                              option::OPT_funsigned_char,
                              option::OPT_fshort_enums,
                              option::OPT_fpack_struct,
                              option::OPT_fpack_struct_EQ,
                              option::OPT_fms_extensions,
                              option::OPT_fgnu89_inline}) {
    if (argument.getOption().matches(id)) return true;
  }
  return argument.getOption().matches(option::OPT_Wp_COMMA);
}

bool writes_dependencies(const llvm::opt::Arg& argument) {
  return argument.getOption().matches(option::OPT_M_Group) ||
         (argument.getOption().matches(option::OPT_Wp_COMMA) && argument.getNumValues() > 0 &&
          llvm::StringRef(argument.getValue()).starts_with("-M"));
}

std::string language_of(const std::string& file, const std::string& compiler) {
  namespace types = clang::driver::types;
  const std::string extension = base::Path(file).extension();
  const types::ID type = types::lookupTypeForExtension(extension.empty() ? "" : &extension[1]);
  const std::string name = base::Path(compiler).filename();
  const bool all_cxx =
      name.find("++") != std::string::npos || name.find("cxx") != std::string::npos;
  return type == types::TY_CXX || (type == types::TY_C && all_cxx) ? "c++"
         : type == types::TY_C                                     ? "c"
                                                                   : "";
}

}  // namespace

std::vector<std::string> CommandLine::argv(const std::vector<Kind>& without) const {
  std::vector<std::string> words = compiler;
  for (const Argument& argument : arguments) {
    if (std::ranges::count(without, argument.kind) == 0)
      words.insert(words.end(), argument.words.begin(), argument.words.end());
  }
  return words;
}

Compilation CommandLine::compilation(const Argument& source) const {
  std::vector<std::string> flags =
      argv({Kind::other, Kind::source, Kind::input, Kind::output, Kind::dependencies});
  flags.erase(flags.begin(), flags.begin() + std::ssize(compiler));
  std::ranges::replace(flags, "-fopenmp=libgomp", "-fopenmp");
  return {source.words[0], source.language, flags, std::filesystem::current_path()};
}

CommandLine read_command_line(const std::vector<std::string>& argv) {
  CommandLine command{{argv.at(0)}};
  // A program's name, unlike an input's, has no extension.
  for (size_t i = 1;
       i < argv.size() && argv[i].find_first_of("-@") != 0 && !base::Path(argv[i]).has_extension();
       ++i)
    command.compiler.push_back(argv[i]);
  llvm::SmallVector<const char*> words;
  for (size_t i = command.compiler.size(); i < argv.size(); ++i) words.push_back(argv[i].c_str());
  llvm::BumpPtrAllocator strings;
  if (llvm::Error error = llvm::cl::ExpansionContext(strings, llvm::cl::TokenizeGNUCommandLine)
                              .expandResponseFiles(words))
    base::fail("cannot read a response file: {}", toString(std::move(error)));

  unsigned missing_index = 0;
  unsigned missing = 0;
  const llvm::opt::InputArgList parsed = clang::driver::getDriverOptTable().ParseArgs(
      words, missing_index, missing, llvm::opt::Visibility(option::ClangOption));
  const std::vector<const llvm::opt::Arg*> arguments(parsed.begin(), parsed.end());
  std::string language;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const llvm::opt::Arg& from = *arguments[i];
    const size_t end = i + 1 < arguments.size() ? arguments[i + 1]->getIndex() : words.size();
    Argument& to = command.arguments.emplace_back();
    to.words.assign(words.begin() + from.getIndex(), words.begin() + end);
    if (from.getOption().matches(option::OPT_x)) language = from.getValue();
    if (from.getOption().matches(option::OPT_INPUT)) {
      to.language = language.empty() || language == "none"
                        ? language_of(to.words[0], command.compiler.back())
                        : language;
      to.kind = to.language == "c" || to.language == "c++" ? Kind::source : Kind::input;
    } else if (from.getOption().matches(option::OPT_o)) {
      to.kind = Kind::output;
    } else if (writes_dependencies(from)) {
      to.kind = Kind::dependencies;
    } else if (changes_parsing(from)) {
      to.kind = Kind::parsing;
    }
  }
  command.makes_code = missing == 0 && parsed.hasArg(option::OPT_INPUT) &&
                       !parsed.hasArg(option::OPT_E, option::OPT_M, option::OPT_MM,
                                      option::OPT_fsyntax_only, option::OPT__HASH_HASH_HASH) &&
                       !std::ranges::all_of(command.arguments, [](const Argument& argument) {
                         const std::string extension = base::Path(argument.words[0]).extension();
                         return argument.kind != Kind::source &&
                                (argument.kind != Kind::input || extension.starts_with(".h") ||
                                 argument.language.ends_with("-header"));
                       });
  command.links = command.makes_code && !parsed.hasArg(option::OPT_c, option::OPT_S, option::OPT_r);
  command.links_statically = parsed.hasArg(option::OPT_static, option::OPT_static_pie);
  return command;
}

Compilation find_compilation(const std::string& file, const std::string& build,
                             const std::vector<std::string>& flags) {
  using clang::tooling::CompilationDatabase;
  const base::Path path = std::filesystem::absolute(file).lexically_normal();
  std::vector<std::string> argv{"cc"};
  base::Path directory = std::filesystem::current_path();
  std::string why;
  std::unique_ptr<CompilationDatabase> database;
  if (!build.empty()) {
    const base::Path given = build;
    database = CompilationDatabase::loadFromDirectory(
        (given.extension() == ".json" ? absolute(given).parent_path() : given).string(), why);
    base::require(database != nullptr,
                  "-p {}: it has no compile_commands.json that can be read:\n{}", build, why);
  } else if (flags.empty()) {
    database = CompilationDatabase::autoDetectFromSource(path.string(), why);
  }
  const auto commands = database ? database->getCompileCommands(path.string())
                                 : std::vector<clang::tooling::CompileCommand>();
  base::require(build.empty() || !commands.empty(), "-p {}: it has no command for {}", build, file);
  if (!commands.empty()) {
    argv = commands[0].CommandLine;
    std::erase(argv, "--");
    directory = commands[0].Directory;
  }
  argv.insert(argv.end(), flags.begin(), flags.end());
  if (commands.empty()) argv.push_back(file);
  const CommandLine command = read_command_line(argv);
  const auto source = std::ranges::find(command.arguments, Kind::source, &Argument::kind);
  base::require(source != command.arguments.end(),
                "{} is not named as C or C++; say which it is, with `-- -x c` or `-- -x c++`",
                file);
  Compilation compilation = command.compilation(*source);
  compilation.directory = directory;
  return compilation;
}

}  // namespace perfcast::rewriter
