// Debian's Clang archives ask for Polly's passes, which we never run. This spares us its archive,
// with a second copy of isl.

#include <llvm/Passes/PassPlugin.h>

llvm::PassPluginLibraryInfo getPollyPluginInfo() {  // NOLINT: Clang names it
  return {LLVM_PLUGIN_API_VERSION, "", "", [](llvm::PassBuilder& /*builder*/) {}};
}
