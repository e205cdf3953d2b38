// `cc --for mpi-time` and `--for mpi-predict`. Both compile alike, so their instruction counts
// agree. A prediction is linked twice: as a real MPI program, which gathers its objects' IR, and
// from that IR.

#include <algorithm>

#include "base/text.h"
#include "rewriter/compiler.h"
#include "cli/output.h"
#include "mpi/pass/ir_section.h"
#include "mpi/compile/rewrite.h"

namespace perfcast::cli {
namespace {

using Kind = rewriter::Argument::Kind;

struct Tools {
  bool llvm = false;  // of version 19, so that it can load our plugin
  bool fortran = false;
};

Tools tools_of(const rewriter::CommandLine& command) {
  const std::string version = version_of(command);
  return {is_llvm_19(version), version.find("flang") != std::string::npos ||
                                     version.find("Fortran") != std::string::npos};
}

Words with_prefix(const std::string& prefix, const char* list) {
  Words words = base::split(list, ':');
  for (std::string& word : words) word.insert(0, prefix);
  return words;
}

bool is_compiled(const rewriter::Argument& argument) { return !argument.language.empty(); }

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
                         const base::Path& scratch, Words late = {}) {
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
  rewriter::CommandLine changed = command;
  if (const auto source = std::ranges::find_if(command.arguments, is_source);
      source != command.arguments.end()) {
    const Compiler compiler = probe_compiler(command.compiler, source->language, scratch);
    const base::ExitStatus checked = check_originals(command, compiler);
    if (!checked.ok()) return checked;
    late.emplace_back("-w");
    std::erase_if(changed.arguments,
                  [](const rewriter::Argument& one) { return one.kind == Kind::dependencies; });
    for (rewriter::Argument& argument : changed.arguments) {
      if (!is_source(argument)) continue;
      const rewriter::Argument original = argument;
      const SourceCopy copy = place_copy(command, argument, compiler, scratch, late);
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
  // Counting needs the IR as it will run, which with LTO only the linker has.
  if (tools.llvm && std::ranges::any_of(command.arguments, is_compiled))
    late.emplace_back("-fno-lto");
  if (command.links) {
    // Before MPI's own, even where the command names that, and even if it calls none of it.
    changed.arguments.insert(
        changed.arguments.begin(),
        {Kind::other, Words{"-Wl,--push-state,--no-as-needed"} +
                          link_flags(command, "perfcast-mpi") + Words{"-Wl,--pop-state"}});
    late = late + with_prefix("-L", PERFCAST_MPI_LIBRARIES) + Words{"-lmpi_mpifh", "-lmpi"};
    if (tools.fortran)
      late.push_back(tools.llvm ? "-L" PERFCAST_LLVM_LIBRARIES : "-lmpi_usempi_ignore_tkr");
  }
  base::Command compiler{changed.argv() + late};
  if (embeds) compiler.environment["PERFCAST_EMBED_IR"] = "1";
  return base::run_in_foreground(compiler);
}

bool is_assembly(const rewriter::Argument& argument) {
  return argument.language.starts_with("assembler") &&
         base::read_source(argument.words[0]).find(instrument::ir_section) == std::string::npos;
}

// Whether the prediction's own code takes the place of what this argument links.
bool is_replaced(const rewriter::Argument& argument, const mpi::LinkInputs& inputs) {
  const std::string& word = argument.words[0];
  std::error_code absent;
  if (argument.kind == Kind::input)
    return mpi::is_mpi_library(base::Path(word).filename()) ||
           inputs.only_ir.contains(std::filesystem::canonical(word, absent));
  if (!word.starts_with("-l")) return false;
  const std::string name = word == "-l" ? argument.words.back() : word.substr(2);
  const std::string file = name.starts_with(':') ? name.substr(1) : "lib" + name + ".a";
  return mpi::is_mpi_library(file) ||
         std::ranges::any_of(inputs.only_ir, [&](auto& path) { return path.filename() == file; });
}

// The user's arguments for the second link.
Words other_arguments(const rewriter::CommandLine& command, const mpi::LinkInputs& inputs) {
  // A library with IR is in the prediction, and what it needed may still be needed.
  const bool has_libraries = !inputs.libraries_with_ir.empty();
  Words words = has_libraries ? Words{"-Wl,--as-needed"} : Words{};
  // A script or -Wl may name an object with IR again. The first link has checked for real
  // duplicates.
  words.emplace_back("-Wl,--allow-multiple-definition");
  for (const rewriter::Argument& argument : command.arguments) {
    if (is_assembly(argument)) {
      words = words + Words{"-x", argument.language, argument.words[0], "-x", "none"};
    } else if (!is_compiled(argument) && !is_replaced(argument, inputs) &&
               argument.kind != Kind::dependencies && !argument.words[0].starts_with("-x") &&
               !argument.words[0].starts_with("--language")) {
      words.insert(words.end(), argument.words.begin(), argument.words.end());
    }
  }
  if (has_libraries)
    words.insert(words.end(), inputs.foreign_libraries.begin(), inputs.foreign_libraries.end());
  return words;
}

}  // namespace

base::ExitStatus compile_for_mpi_time(const rewriter::CommandLine& command,
                                      const CompileOptions& /*options*/) {
  base::require<base::UsageError>(
      !command.links || !command.links_statically,
      "--for mpi-time cannot link with -static, since Open MPI is a shared library");
  const base::TemporaryDirectory scratch;
  return compile(command, tools_of(command), false, scratch.path());
}

base::ExitStatus compile_for_mpi_predict(const rewriter::CommandLine& given,
                                         const CompileOptions& options) {
  const Tools tools = tools_of(given);
  require_llvm_19(tools.llvm, given, "mpi-predict");
  // A prediction is run only here, and stands in for some of libc's functions.
  rewriter::CommandLine command = given;
  command.links_statically = false;
  std::erase_if(command.arguments, [](const rewriter::Argument& one) {
    return one.words[0] == "-static" || one.words[0] == "--static" || one.words[0] == "-static-pie";
  });
  // These cannot follow a program from one rank's stack to another's.
  if (!tools.fortran)
    command.arguments.push_back({Kind::other, {"-fno-sanitize=address,thread,memory,leak"}});
  const base::TemporaryDirectory scratch;
  const auto makes_library = [](const rewriter::Argument& one) {
    return one.words[0] == "-shared" || one.words[0] == "--shared";
  };
  if (!command.links || std::ranges::any_of(command.arguments, makes_library))
    return compile(command, tools, true, scratch.path());

  const base::Path program = scratch.path() / "real";
  const base::Path dependencies = scratch.path() / "inputs";
  const Words elsewhere{"-o", program, "-Wl,--dependency-file=" + dependencies.string()};
  if (const base::ExitStatus linked = compile(command, tools, true, scratch.path(), elsewhere);
      !linked.ok())
    return linked;

  mpi::LinkInputs inputs = mpi::read_link_inputs(program, dependencies);
  inputs.has_assembly = std::ranges::any_of(command.arguments, is_assembly);
  const base::Path bitcode = scratch.path() / "prediction.bc";
  const base::Path object = scratch.path() / "prediction.o";
  const auto warnings = mpi::build_prediction(inputs, options.hints, bitcode);
  // A build's own tools, and the programs with which it tests the compiler, have to run as they
  // are.
  if (!warnings) {
    const base::Path output = command.output().empty() ? "a.out" : command.output();
    std::error_code error;
    if (std::filesystem::is_regular_file(output, error)) std::filesystem::remove(output, error);
    if (!std::filesystem::exists(output, error)) std::filesystem::copy_file(program, output, error);
    base::require(!error, "cannot write {}: {}", output.string(), error.message());
    return {};
  }
  std::ranges::for_each(*warnings, say);
  const base::ExitStatus compiled =
      base::run_in_foreground({{PERFCAST_CLANG, "-c", "-w", "-O2", "-fPIC", "-Xclang",
                                "-disable-llvm-passes", bitcode, "-o", object}});
  if (!compiled.ok()) return compiled;
  return base::run_in_foreground(
      {command.compiler +
       Words{"-w", object, "-Wl,--whole-archive", library_path("libperfcast-ranks.a"),
             "-Wl,--no-whole-archive"} +
       other_arguments(command, inputs) +
       Words{tools.fortran ? "-L" PERFCAST_LLVM_LIBRARIES : "-Qunused-arguments", "-lstdc++",
             "-lm"}});
}

}  // namespace perfcast::cli
