#include "rewriter/parse.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Frontend/Utils.h>
#include <clang/Tooling/Tooling.h>

#include "base/error.h"
#include "rewriter/editor.h"

namespace perfcast::rewriter {
namespace {

class Action final : public clang::ASTFrontendAction {
 public:
  Action(const std::function<void(clang::ASTContext&, Editor&)>& use, std::exception_ptr& failure)
      : use_(use), failure_(failure) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    editor_.emplace(compiler.getPreprocessor());
    compiler.getDiagnosticOpts().ShowCarets = false;  // or Clang prints an error count on stderr
    return std::make_unique<clang::ASTConsumer>();
  }

  // Clang is built without exceptions, so none may pass through it.
  void EndSourceFileAction() override try {
    clang::CompilerInstance& compiler = getCompilerInstance();
    if (!compiler.getDiagnostics().hasErrorOccurred()) use_(compiler.getASTContext(), *editor_);
  } catch (...) {
    failure_ = std::current_exception();
  }

 private:
  const std::function<void(clang::ASTContext&, Editor&)>& use_;
  std::exception_ptr& failure_;
  std::optional<Editor> editor_;
};

bool clang_takes(const std::vector<std::string>& flags, const std::string& language) {
  std::vector<const char*> argv{PERFCAST_CLANG, "-w", "-resource-dir", PERFCAST_CLANG_RESOURCES};
  for (const std::string& flag : flags) argv.push_back(flag.c_str());
  argv.insert(argv.end(), {"-x", language.c_str(), "/dev/null"});
  const auto diagnostics = llvm::makeIntrusiveRefCnt<clang::DiagnosticsEngine>(
      new clang::DiagnosticIDs, new clang::DiagnosticOptions, new clang::DiagnosticConsumer);
  diagnostics->setIgnoreAllWarnings(true);
  const auto invocation = clang::createInvocation(argv, {.Diags = diagnostics});
  return invocation != nullptr &&
         llvm::IntrusiveRefCntPtr(clang::TargetInfo::CreateTargetInfo(
             *diagnostics, invocation->TargetOpts)) != nullptr &&
         !diagnostics->hasErrorOccurred();
}

}  // namespace

std::vector<std::string> flags_clang_takes(const std::vector<std::vector<std::string>>& options,
                                           const std::string& language) {
  std::vector<std::string> taken;
  // Bisect, since a command has hundreds of options and few of them are refused.
  const std::function<void(size_t, size_t)> add = [&](size_t first, size_t last) {
    const size_t before = taken.size();
    for (size_t i = first; i < last; ++i)
      taken.insert(taken.end(), options[i].begin(), options[i].end());
    if (first == last || clang_takes(taken, language)) return;
    taken.resize(before);
    if (last - first == 1) return;
    add(first, (first + last) / 2);
    add((first + last) / 2, last);
  };
  add(0, options.size());
  return taken;
}

void parse(const Compilation& compilation,
           const std::function<void(clang::ASTContext&, Editor&)>& use) {
  // Without its warnings, Clang takes the old C that gcc does.
  std::vector<std::string> argv{PERFCAST_CLANG,    "-fsyntax-only", "-Wno-everything",
                                "-ferror-limit=5", "-resource-dir", PERFCAST_CLANG_RESOURCES};
  argv.insert(argv.end(), compilation.flags.begin(), compilation.flags.end());
  argv.insert(argv.end(), {"-x", compilation.language, "--", compilation.file});

  const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk =
      llvm::vfs::createPhysicalFileSystem();
  base::require(!disk->setCurrentWorkingDirectory(compilation.directory.string()),
                "cannot compile {} in {}, which is no folder", compilation.file,
                compilation.directory.string());
  const auto files =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), disk);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  clang::TextDiagnosticPrinter printer(stream, new clang::DiagnosticOptions);
  std::exception_ptr failure;
  clang::tooling::ToolInvocation invocation(argv, std::make_unique<Action>(use, failure),
                                            files.get());
  invocation.setDiagnosticConsumer(&printer);
  const bool parsed = invocation.run();
  if (failure) std::rethrow_exception(failure);
  base::require(parsed, "Clang cannot parse {}:\n{}", compilation.file,
                llvm::StringRef(messages).rtrim().str());
}

}  // namespace perfcast::rewriter
