// `cc --for mpi-time` and `--for mpi-predict`. Both compile alike, so their instruction counts
// agree. A prediction is linked twice: as a real MPI program, which gathers its objects' IR, and
// from that IR.

#include <algorithm>

#include "base/text.h"
#include "cli/cc.h"
#include "cli/compiler.h"
#include "cli/output.h"
#include "rewriter/mpi_rewrite.h"

namespace perfcast::cli {
namespace {

using Kind = rewriter::Argument::Kind;

struct Tools {
  bool llvm = false;  // of version 19, so that it can load our plugin
  bool fortran = false;
};

Tools tools_of(const rewriter::CommandLine& command) {
  const std::string version = version_of(command);
  return {makes_our_ir(version), version.find("flang") != std::string::npos ||
                                     version.find("Fortran") != std::string::npos};
}

Words with_prefix(const std::string& prefix, const char* list) {
  Words words = base::split(list, ':');
  for (std::string& word : words) word.insert(0, prefix);
  return words;
}

// Debian's `mpi` module is in gfortran's format, so flang gets one that includes the header.
Words mpi_module(const rewriter::CommandLine& command, const Words& includes,
                 const base::Path& scratch) {
  base::write_file(scratch / "mpi.f90", "module mpi\ninclude 'mpif.h'\nend module\n");
  const base::Output made = base::run_and_capture(
      {command.compiler + includes +
       Words{"-fsyntax-only", "-w", "-module-dir", scratch, scratch / "mpi.f90"}});
  base::require(made.status.ok(), "{} cannot read mpif.h:\n{}", command.compiler.back(), made.err);
  return {"-I" + scratch.string()};
}

// Runs the user's command on tagged copies, with MPI's headers and libraries and our own.
base::ExitStatus compile(rewriter::CommandLine command, const Tools& tools, bool embeds,
                         const base::Path& scratch) {
  const auto add = [&](const Words& words) { command.arguments.push_back({Kind::parsing, words}); };
  const Words includes = with_prefix(tools.fortran ? "-I" : "-isystem", PERFCAST_MPI_INCLUDES);
  add(includes);
  if (!tools.fortran) add({"-DOMPI_SKIP_MPICXX"});
  if (tools.fortran && tools.llvm) add(mpi_module(command, includes, scratch));
  if (tools.fortran && !tools.llvm) add(with_prefix("-I", PERFCAST_MPI_MODULES));
  // First, so that the user's own -g wins. A tail call would hide its return address.
  Words early = tools.llvm
                    ? Words{"-gline-tables-only",
                            "-fpass-plugin=" + library_path("libperfcast-mpi-pass.so").string()}
                    : Words{"-g1", "-fno-optimize-sibling-calls"};
  if (tools.llvm && !tools.fortran) early.emplace_back("-Qunused-arguments");
  command.arguments.insert(command.arguments.begin(), {Kind::other, early});

  const auto is_source = [](const rewriter::Argument& argument) {
    return argument.kind == Kind::source && std::filesystem::is_regular_file(argument.words[0]);
  };
  Words late;
  rewriter::CommandLine changed = command;
  if (const auto source = std::ranges::find_if(command.arguments, is_source);
      source != command.arguments.end()) {
    const Compiler compiler = ask(command.compiler, source->language, scratch);
    const base::ExitStatus checked = check_originals(command, compiler);
    if (!checked.ok()) return checked;
    late.emplace_back("-w");
    std::erase_if(changed.arguments,
                  [](const rewriter::Argument& one) { return one.kind == Kind::dependencies; });
    for (rewriter::Argument& argument : changed.arguments) {
      if (!is_source(argument)) continue;
      const rewriter::Argument original = argument;
      const Copy copy = place_copy(command, argument, compiler, scratch, late);
      std::optional<std::string> text;
      try {
        text = rewriter::rewrite_for_mpi(copy.original,
                                         compiler.is_clang ? Words{} : command.compiler);
      } catch (const base::UsageError&) {
        throw;
      } catch (const base::Error& error) {
        say(fmt::format("{} is compiled as it is, and its calls go by their addresses: {}",
                        copy.original.file, error.what()));
      }
      if (text) base::write_file(copy.path, *text);
      if (!text) argument = original;
    }
  }
  if (command.links) {
    // Even a program that calls none of it must load it, to be told so.
    late = late + Words{"-Wl,--push-state,--no-as-needed"} + link_flags(command, "perfcast-mpi") +
           Words{"-Wl,--pop-state"} + with_prefix("-L", PERFCAST_MPI_LIBRARIES) +
           Words{"-lmpi_mpifh", "-lmpi"};
    if (tools.fortran)
      late.push_back(tools.llvm ? "-L" PERFCAST_LLVM_LIBRARIES : "-lmpi_usempi_ignore_tkr");
  }
  base::Command compiler{changed.argv() + late};
  if (embeds) compiler.environment["PERFCAST_EMBED_IR"] = "1";
  return base::run_in_foreground(compiler);
}

void refuse_static(const rewriter::CommandLine& command) {
  base::require<base::UsageError>(!command.links || !command.links_statically,
                                  "the MPI modes cannot link with -static");
}

}  // namespace

base::ExitStatus compile_for_mpi_time(const rewriter::CommandLine& command,
                                      const CompileOptions& /*options*/) {
  refuse_static(command);
  const base::TemporaryDirectory scratch;
  return compile(command, tools_of(command), false, scratch.path());
}

base::ExitStatus compile_for_mpi_predict(const rewriter::CommandLine& command,
                                         const CompileOptions& options) {
  refuse_static(command);
  const Tools tools = tools_of(command);
  require_our_ir(tools.llvm, command, "mpi-predict");
  const base::TemporaryDirectory scratch;
  if (!command.links) return compile(command, tools, true, scratch.path());

  rewriter::CommandLine real = command;
  const base::Path program = scratch.path() / "real";
  std::erase_if(real.arguments,
                [](const rewriter::Argument& one) { return one.kind == Kind::output; });
  real.arguments.push_back({Kind::output, {"-o", program}});
  Words rest;
  bool foreign = false;
  for (const rewriter::Argument& argument : command.arguments) {
    const std::string& word = argument.words[0];
    base::require<base::UsageError>(
        word != "-shared",
        "a prediction needs the whole program; link this code into it, or into an archive");
    const std::string extension = base::Path(word).extension();
    const bool is_file = argument.kind == Kind::source ||
                         (argument.kind == Kind::input && std::filesystem::is_regular_file(word));
    const bool is_plain_object = is_file && extension == ".o" && !mpi::carries_ir(word);
    if (is_plain_object)
      say(
          fmt::format("{} was not compiled for mpi-predict: it is not counted, and all ranks share "
                      "its variables",
                      word));
    foreign |= is_plain_object;
    const bool stays =
        is_file ? is_plain_object || extension == ".a" || word.find(".so") != std::string::npos
                : argument.kind != Kind::dependencies && !word.starts_with("-lmpi") &&
                      !word.starts_with("-x");
    if (stays) rest = rest + argument.words;
  }
  if (const base::ExitStatus linked = compile(real, tools, true, scratch.path()); !linked.ok())
    return linked;

  const base::Path bitcode = scratch.path() / "prediction.bc";
  const base::Path object = scratch.path() / "prediction.o";
  std::ranges::for_each(mpi::build_prediction(program, options.hints, foreign, bitcode), say);
  const base::ExitStatus compiled =
      base::run_in_foreground({{PERFCAST_CLANG, "-c", "-w", "-O2", "-fPIC", "-Xclang",
                                "-disable-llvm-passes", bitcode, "-o", object}});
  if (!compiled.ok()) return compiled;
  return base::run_in_foreground(
      {command.compiler +
       Words{"-w", object, "-Wl,--whole-archive", library_path("libperfcast-ranks.a"),
             "-Wl,--no-whole-archive"} +
       rest +
       Words{tools.fortran ? "-L" PERFCAST_LLVM_LIBRARIES : "-Qunused-arguments", "-lstdc++",
             "-lm"}});
}

}  // namespace perfcast::cli
