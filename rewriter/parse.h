// Runs Clang's front end over one file.
#pragma once

#include <functional>

#include "rewriter/command_line.h"

namespace clang {
class ASTContext;
}

namespace perfcast::rewriter {

class Editor;

// The words of those options that Clang's driver and its target accept. gcc has many others.
std::vector<std::string> flags_clang_takes(const std::vector<std::vector<std::string>>& options,
                                           const std::string& language);

// Throws base::Error, with Clang's messages, if the file has errors; and whatever `use` throws.
void parse(const Compilation& compilation,
           const std::function<void(clang::ASTContext&, Editor&)>& use);

}  // namespace perfcast::rewriter
