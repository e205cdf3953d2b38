// Rewrites C or C++ so that it records its accesses. docs/host-code.md says what is traced.
//
//   b[i] = p->scale * a[i];
//   PFC_STORE(0, b[i]) = PFC_LOAD(1, p->scale) * PFC_LOAD(2, a[i]);
#pragma once

#include <span>

#include "base/embedded.h"
#include "rewriter/command_line.h"
#include "trace/host/sites.h"

namespace perfcast::rewriter {

struct Rewritten {
  std::string text;  // it needs only system headers, and the run-time library
  trace::HostUnit unit;
  std::vector<std::string> read;  // the file and all its headers
};

// With `functions`, only what happens during their calls is kept. Throws base::UsageError for a
// wrong annotation, and base::Error if Clang cannot parse the file or no copy means the same.
Rewritten rewrite_for_cache(const Compilation& compilation,
                            const std::vector<std::string>& functions);
// C and C++ that needs no preprocessing, and tells a recording that none of the file is traced.
std::string untraced_notice(const std::string& file, const std::string& reason);

bool is_rewritten(std::string_view text);

std::span<const base::EmbeddedFile> prelude_files();

}  // namespace perfcast::rewriter
