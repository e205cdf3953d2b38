// What one expression does to memory, and how that can be recorded without changing its meaning.
// cpuside/cache/runtime/cache_prelude.h has the macros.
#pragma once

#include <vector>

#include "rewriter/ast.h"
#include "trace/host/sites.h"

namespace perfcast::rewriter {

struct Access {
  enum class Form : uint8_t {
    whole,       // PFC_LOAD(1, a[i])
    part,        // PFC_IN(1, 4, 1, a[i]).bits: a member whose address may not be taken or used
    pointed_to,  // PFC_AT(1, 4, 1, p)->bits
    of_this,     // PFC_AT(1, 4, 1, this)->bits, where `this` was not written
    call,        // PFC_AS(memcpy, memcpy)(to, from, n, PFC_SITE(1))
    allocation,  // PFC_ALLOC(1, malloc(n))
    each,        // for (double x : PFC_EACH(1, v))
    untraced
  };
  Form form = Form::whole;
  trace::HostOp op = trace::HostOp::load;
  const clang::Expr* expression = nullptr;
  const clang::Expr* wrapped = nullptr;  // the part of it that the macro goes around
  uint64_t offset = 0;
  uint64_t bytes = 0;  // 0 for all of it
  std::string word;    // for a call, the function; for what is untraced, the reason
};

// Those that the statement makes itself, apart from its operands'. A variable that is no array and
// no reference is taken to be in a register.
std::vector<Access> accesses_of(const clang::Stmt& statement, const clang::ASTContext& context);

// For the parts of `accesses_of`. The first adds the use of an lvalue, if that is in memory.
void add_use(const clang::Expr& lvalue, trace::HostOp op, const clang::ASTContext& context,
             std::vector<Access>& accesses);
void add_library_call(const clang::CallExpr& call, const clang::FunctionDecl& function,
                      const clang::ASTContext& context, std::vector<Access>& accesses);
void add_construction(const clang::CXXConstructExpr& construction, const clang::ASTContext& context,
                      std::vector<Access>& accesses);
Access untraced(const clang::Expr& expression, std::string reason);

}  // namespace perfcast::rewriter
