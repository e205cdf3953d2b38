// Runs Clang's front end over one file.
#pragma once

#include <functional>

#include "rewriter/command_line.h"

namespace clang {
class ASTContext;
}

namespace perfcast::rewriter {

class Editor;

// Throws base::Error, with Clang's messages, if the file has errors; and whatever `use` throws.
void parse(const Compilation& compilation,
           const std::function<void(clang::ASTContext&, Editor&)>& use);

}  // namespace perfcast::rewriter
