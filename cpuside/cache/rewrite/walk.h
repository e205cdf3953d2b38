// Goes through all the code of a file that is evaluated at run time, and gathers its accesses with
// what surrounds them.
#pragma once

#include <map>
#include <set>

#include "cpuside/cache/rewrite/accesses.h"

namespace perfcast::rewriter {

struct FoundAccess {
  Access access;
  const clang::Decl* owner = nullptr;  // the function, variable or field whose code it is
  std::vector<trace::HostLoop> loops;
  std::string assigned;  // the variable that the enclosing expression's value goes to
  int depth = 0;         // in the syntax tree
  // OpenMP fixes the form of atomics and loop headers. Their accesses are noted before this.
  const clang::OMPExecutableDirective* outside = nullptr;
};

struct Walked {
  std::vector<FoundAccess> accesses;
  std::vector<std::pair<const clang::Stmt*, std::string>> untraced;  // statements, with the reason
  std::vector<std::pair<const clang::OMPExecutableDirective*, int>> directives;  // with their depth
  std::vector<const clang::FunctionDecl*> functions;
  std::vector<const clang::CompoundStmt*> blocks;
  // For an expression in a template: the instantiations that have it.
  std::map<std::pair<clang::SourceLocation, clang::SourceLocation>, std::set<const clang::Decl*>>
      instantiations;
};

Walked walk(const clang::ASTContext& context);

}  // namespace perfcast::rewriter
