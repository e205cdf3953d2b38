// Without the pass, a file is compiled in four steps. The user's compiler checks the original.
// Clang parses it, with every flag that Clang takes and the macros that the flags define in gcc.
// The user's compiler preprocesses the original and a copy with its headers inlined, and the tokens
// must be the same; failing that, no header is inlined, and failing that, the original is compiled.
// Last, it compiles the rewritten copy with warnings off.
//
// .i and .ii files are traced too, except those in which g++ has expanded the C++ library. Steps
// that make no code are passed on unchanged. Link steps get the run-time library, shared unless
// there is -static.

#include "cpuside/cache/compile.h"

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "base/output_checks.h"
#include "cpuside/cache/rewrite/rewrite.h"
#include "cpuside/cache/with_pass.h"
#include "rewriter/compiler.h"
#include "rewriter/preprocess.h"

namespace perfcast::cache {

using namespace rewriter;

namespace {

namespace fs = std::filesystem;
using Kind = Argument::Kind;

// The compiler first checks the originals, which gives the user's own warnings and dependency
// files. Then it builds the rewritten copies with warnings off. A file that cannot be rewritten is
// compiled as it is, and the recording lists it.
class BuildStep {
 public:
  BuildStep(const CommandLine& command, Words library)
      : command_(command), changed_(command), library_(std::move(library)) {}

  // A pipe can be read only once, so the compiler gets it untouched.
  base::ExitStatus compile_unchanged() {
    for (const Argument& argument : command_.arguments) {
      if (argument.kind == Kind::source && argument.words[0] != "/dev/null")
        declare_untraced(argument.words[0], "this step reads a source that is no regular file", "");
    }
    // A dependency file must not name the temporary header.
    const bool lists_headers =
        std::ranges::count(command_.arguments, Kind::dependencies, &Argument::kind) > 0;
    return base::run_in_foreground(
        {command_.given + (lists_headers ? Words{} : notice_flags()) + library_});
  }

  base::ExitStatus compile(const std::string& language, const Words& functions) {
    const Compiler compiler = probe_compiler(command_.compiler, language, scratch_.path());
    const base::ExitStatus checked = check_originals(command_, compiler);
    if (!checked.ok()) return checked;
    if (compiler.is_clang) flags_.emplace_back("-Qunused-arguments");
    for (size_t i = 0; i < command_.arguments.size(); ++i) {
      if (command_.arguments[i].kind == Kind::source) write_copy(i, compiler, functions);
    }

    base::Output output = build();
    if (!output.status.ok() && output.err.find("always_inline") != std::string::npos) {
      flags_.emplace_back("-DPFC_NO_INLINE");
      output = build();
    }
    if (!output.status.ok() && drop_broken_copies()) output = build();
    base::print(output.out, stdout);
    base::print(output.err, stderr);
    return output.status;
  }

 private:
  void write_copy(size_t index, const Compiler& compiler, const Words& functions) {
    const Argument& source = command_.arguments[index];
    if (is_rewritten(base::read_file(source.words[0]))) return;
    const SourceCopy& copy = copies_[index] =
        place_copy(command_, changed_.arguments[index], compiler, scratch_.path(), flags_);
    try {
      base::write_file(copy.path, instrument(copy.original, functions, command_.output()).text);
      fs::last_write_time(copy.path, fs::last_write_time(copy.original.file));  // for __TIMESTAMP__
    } catch (const base::UsageError&) {
      throw;
    } catch (const base::Error& error) {
      use_original(index, "it cannot be rewritten", error.what());
    }
  }

  void use_original(size_t index, const std::string& reason, const std::string& details) {
    const SourceCopy copy = copies_.extract(index).mapped();
    Argument& argument = changed_.arguments[index] = command_.arguments[index];
    const std::string notice = declare_untraced(copy.original.file, reason, details);
    if (!argument.preprocessed) return;
    // -include has no effect on a preprocessed file, so the notice goes into a copy.
    base::write_file(copy.path, base::read_file(copy.original.file) + "\n" + notice);
    argument.words = {copy.path};
    notices_.pop_back();
  }

  std::string declare_untraced(const std::string& file, const std::string& reason,
                               const std::string& details) {
    base::say(fmt::format("{} is compiled as it is, and NOT traced: {}{}{}", file, reason,
                          details.empty() ? "" : "\n", details));
    return notices_.emplace_back(untraced_notice(file, "the whole file: " + reason));
  }

  Words notice_flags() const {
    if (notices_.empty()) return {};
    std::string text = "#ifndef __ASSEMBLER__\n#pragma GCC system_header\n";
    for (const std::string& notice : std::set(notices_.begin(), notices_.end())) text += notice;
    const base::Path header = scratch_.path() / "untraced.h";
    base::write_file(header, text + "#endif\n");
    return {"-include", header};
  }

  base::Output build() const {
    Words argv = changed_.argv({Kind::dependencies});
    // The preprocessed copy would be saved over its original.
    if (std::ranges::any_of(command_.arguments, &Argument::preprocessed))
      std::erase_if(argv, [](const std::string& word) { return word.find("-save-temps") < 2; });
    return base::run_and_capture({argv + flags_ + notice_flags() + library_});
  }

  bool drop_broken_copies() {
    const std::map<size_t, SourceCopy> copies = copies_;
    for (const auto& [index, copy] : copies) {
      const base::Output alone =
          base::run_and_capture({command_.compiler + copy.original.compiler_flags + flags_ +
                                 Words{"-c", "-o", scratch_.path() / "alone.o", "-x",
                                       copy.original.language, copy.path}});
      if (!alone.status.ok())
        use_original(index, "its rewritten form does not compile", alone.err.substr(0, 2000));
    }
    return copies_.size() < copies.size();
  }

  const CommandLine& command_;
  CommandLine changed_;
  Words library_;
  Words flags_{"-w"};
  base::TemporaryDirectory scratch_;
  std::map<size_t, SourceCopy> copies_;  // by argument
  std::vector<std::string> notices_;
};

}  // namespace

base::ExitStatus compile(const CommandLine& command, const Words& functions) {
  Words library =
      link_flags(command, command.links_statically ? "perfcast-cache-static" : "perfcast-cache");
  if (command.links && command.links_statically) {
    library.push_back("@" + library_path("libperfcast-cache-static.flags").string());
  }
  const bool has_code = std::ranges::any_of(command.arguments, [](const Argument& argument) {
    return (argument.kind == Kind::source || argument.kind == Kind::input) &&
           !argument.language.empty();
  });
  if (has_code && is_llvm_19(version_of(command)))
    return compile_with_pass(command, functions, library);
  const Argument* source = nullptr;
  bool all_regular = true;
  for (const Argument& argument : command.arguments) {
    const std::string& file = argument.words[0];
    if (argument.kind == Kind::input && !argument.language.empty() &&
        argument.language.find("-header") == std::string::npos)
      base::say(fmt::format("{} is NOT traced: {}", file,
                            is_fortran(argument) ? "Fortran needs flang-new-19 as the compiler"
                                                 : "it is not C, C++ or Fortran"));
    if (argument.kind != Kind::source) continue;
    std::error_code absent;
    if (file != "-" && !fs::exists(file, absent)) return base::run_in_foreground({command.given});
    all_regular = all_regular && file != "-" && fs::is_regular_file(file) && file != "/dev/stdin";
    if (source == nullptr) source = &argument;
  }
  if (source == nullptr) return base::run_in_foreground({command.given + library});
  BuildStep step(command, library);
  return all_regular ? step.compile(source->language, functions) : step.compile_unchanged();
}

RewriteResult rewrite(const RewriteRequest& request) {
  base::require(!is_rewritten(base::read_source(request.file)),
                "{} has been rewritten already; give the original", request.file);
  base::check_writable({request.output});
  Compilation compilation = find_compilation(request.file, request.build, request.flags);
  // A database's compiler is not run, since the database may have come from anywhere.
  compilation.by_clang = compilation.compiler.back().find("clang") != std::string::npos;
  compilation.compiler = {"gcc"};
  compilation.by_clang = compilation.by_clang || !imitate_compiler(compilation);
  if (compilation.by_clang) compilation.compiler = {"clang-19"};
  RewriteResult result = instrument(compilation, request.functions, request.output);
  const base::Path build = request.build;
  base::check_apart(request.build.ends_with(".json") ? build : build / "compile_commands.json",
                    {request.output});
  for (const std::string& flag : request.flags) {
    if (flag.starts_with('@')) base::check_apart(flag.substr(1), {request.output});
  }
  return result;
}

}  // namespace perfcast::cache
