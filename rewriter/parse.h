// Runs Clang's front end over one file.
#pragma once

#include <functional>

#include "rewriter/command_line.h"

namespace clang {
class ASTContext;
}

namespace perfcast::rewriter {

class Editor;

// Keeps the options that Clang's driver and target accept, as one list. gcc has many others.
std::vector<std::string> flags_clang_takes(const std::vector<std::vector<std::string>>& options,
                                           const std::string& language);

// Throws base::Error, with Clang's messages, if the file has errors. Rethrows what `use` throws.
void parse(const Compilation& compilation,
           const std::function<void(clang::ASTContext&, Editor&)>& use);

}  // namespace perfcast::rewriter
