// System headers are not rewritten, so what their functions do to memory is recorded at the call
// where that is known, and listed as untraced where it is not.

#include <set>

#include "cpuside/cache/rewrite/accesses.h"
#include "cpuside/cache/rewrite/syntax.h"

namespace perfcast::cache {

using namespace clang;
using namespace rewriter;
using trace::HostOp;

namespace {

using Names = std::set<llvm::StringRef>;

const Names allocators{"malloc",   "calloc", "realloc",        "aligned_alloc",
                       "memalign", "valloc", "posix_memalign", "_mm_malloc"};
const Names harmless{"free",           "_mm_free", "move",          "forward", "addressof",
                     "assume_aligned", "prefetch", "va_start",      "va_end",  "va_copy",
                     "printf",         "fprintf",  "__assert_fail", "atoi",    "atol",
                     "atof",           "get",      "distance",      "begin",   "end",
                     "size",           "data",     "operator<<"};
const Names containers{"vector", "array", "span",     "valarray",      "deque",        "list",
                       "map",    "set",   "multimap", "unordered_map", "unordered_set"};
const Names touch_no_element{"size",    "empty",  "capacity", "data",      "begin",
                             "end",     "cbegin", "cend",     "rbegin",    "rend",
                             "subspan", "first",  "last",     "size_bytes"};
const Names return_an_element{"operator[]", "at", "front", "back"};

bool is_iterator(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record != nullptr && record->getName().contains("iterator");
}

// Streams and strings are left out, because printing is not numeric work.
bool is_text(QualType type) {
  return std_class_name(type).contains("stream") || std_class_name(type).contains("string");
}

bool is_plain_value(QualType type) {
  return std_class_name(type) == "complex" || std_class_name(type) == "pair";
}

bool is_in_memory(const Expr& lvalue, const ASTContext& context) {
  AccessList list{context};
  list.add_use(lvalue, HostOp::load);
  return !list.all.empty();
}

// Whether the callee can reach, through this argument, more than a plain variable of the caller's.
bool passes_memory(const Expr& argument) {
  const Expr* bare = argument.IgnoreParenCasts();
  const QualType type = bare->getType();
  if (isa<StringLiteral, PredefinedExpr, CXXDefaultArgExpr>(bare)) return false;
  if (const auto* unary = dyn_cast<UnaryOperator>(bare);
      unary != nullptr && unary->getOpcode() == UO_AddrOf)
    return !isa<DeclRefExpr>(unary->getSubExpr()->IgnoreParens());
  if (type->isPointerType()) {
    const RecordDecl* record = type->getPointeeType()->getAsRecordDecl();
    return !type->isFunctionPointerType() && (record == nullptr || !is_in_library(*record));
  }
  return type->isArrayType() || is_iterator(type) || containers.contains(std_class_name(type));
}

// Adds values passed by reference, as to std::max, std::swap and complex arithmetic. Returns
// false if the function could do anything with one of them.
bool add_operands(llvm::ArrayRef<const Expr*> arguments, const FunctionDecl& function,
                  AccessList& list) {
  const bool swaps = function.getNameAsString() == "swap";
  bool known = true;
  for (unsigned i = 0; i < function.getNumParams() && i < arguments.size(); ++i) {
    const QualType type = function.getParamDecl(i)->getType();
    if (!type->isReferenceType() || is_iterator(type.getNonReferenceType()) || is_text(type))
      continue;
    const QualType value = type.getNonReferenceType();
    if (swaps ? value.isTriviallyCopyableType(list.context) && !value->isArrayType()
              : value.isConstQualified() && (value->isScalarType() || is_plain_value(value))) {
      list.add_use(*arguments[i], swaps ? HostOp::update : HostOp::load);
    } else {
      known = known && !is_in_memory(*arguments[i], list.context);
    }
  }
  return known;
}

// Returns whether the call has been accounted for.
bool add_method(const CallExpr& call, const CXXMethodDecl& method, AccessList& list) {
  const auto* written = dyn_cast<CXXMemberCallExpr>(&call);
  const Expr* object = written != nullptr ? written->getImplicitObjectArgument() : call.getArg(0);
  const QualType type = method.getFunctionObjectParameterType();
  const llvm::StringRef owner = std_class_name(type);
  const std::string name = method.getNameAsString();
  if (is_plain_value(type) || owner.contains("atomic")) {
    const HostOp op = method.isConst()                         ? HostOp::load
                      : name == "operator=" || name == "store" ? HostOp::store
                                                               : HostOp::update;
    if (object->getType()->isPointerType()) {
      list.add_untraced(call, "inside a method that is called through a pointer");
    } else {
      list.add_use(*object, op);
    }
    return true;
  }
  if (is_iterator(type)) return true;
  if ((owner == "tuple" || owner == "optional" || owner == "variant") &&
      is_in_memory(*object, list.context)) {
    list.add_untraced(call, "inside std::" + owner + "::" + name);
    return true;
  }
  if (!containers.contains(owner)) return owner.contains("stream") || owner.contains("_ptr");
  if (touch_no_element.contains(name) ||
      (is_contiguous(type) && return_an_element.contains(name) && call.isLValue()))
    return true;
  if (name == "resize" || name == "reserve" || name == "assign") list.add_allocation(call);
  if (name != "reserve") list.add_untraced(call, "inside std::" + owner + "::" + name);
  return true;
}

// Handles intrinsics that load or store one whole vector, such as _mm256_loadu_pd.
bool add_intrinsic(const CallExpr& call, llvm::StringRef name, AccessList& list) {
  if (!name.starts_with("_mm") || name.ends_with("_sd") || name.ends_with("_ss") ||
      call.getNumArgs() == 0)
    return false;
  const llvm::StringRef verb = name.drop_front().split('_').second.split('_').first;
  const bool loads = verb == "load" || verb == "loadu";
  if ((!loads && verb != "store" && verb != "storeu") || name.contains("_si16") ||
      name.contains("_si32") || name.contains("_si64"))
    return false;
  const QualType vector = loads ? call.getType() : call.getArg(1)->getType();
  list.add_pointee(call, *call.getArg(0), loads ? HostOp::load : HostOp::store,
                   list.context.getTypeSize(vector) / 8);
  return true;
}

}  // namespace

void AccessList::add_library_call(const CallExpr& call, const FunctionDecl& function) {
  const std::string whole_name = function.getNameAsString();
  llvm::StringRef name = whole_name;
  name.consume_front("__builtin_");
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  if (method == nullptr && call.getNumArgs() == 3 &&
      (name == "memcpy" || name == "memmove" || name == "memset")) {
    all.push_back({.form = Access::Form::call,
                   .op = HostOp::store,
                   .expression = &call,
                   .wrapped = call.getCallee()->IgnoreImpCasts(),
                   .word = name.str()});
    return;
  }
  if (method == nullptr && allocators.contains(name)) return add_allocation(call);
  if (add_intrinsic(call, name, *this)) return;
  if (name.starts_with("__sync_") && call.getNumArgs() > 0)
    return add_pointee(call, *call.getArg(0), HostOp::update);
  const llvm::ArrayRef arguments(call.getArgs(), call.getNumArgs());
  const bool known = add_operands(
      arguments.drop_front(isa<CXXOperatorCallExpr>(call) && method != nullptr ? 1 : 0), function,
      *this);
  if (method != nullptr && !method->isStatic() && add_method(call, *method, *this)) return;
  const bool steps = isa<CXXOperatorCallExpr>(call) && is_iterator(call.getArg(0)->getType());
  if (!steps && !harmless.contains(name) &&
      (!known || llvm::any_of(call.arguments(),
                              [](const Expr* argument) { return passes_memory(*argument); }))) {
    add_untraced(call,
                 "inside " + std::string(function.isInStdNamespace() ? "std::" : "") + whole_name);
  }
}

void AccessList::add_construction(const CXXConstructExpr& construction) {
  const CXXConstructorDecl* constructor = construction.getConstructor();
  const llvm::StringRef kind = std_class_name(construction.getType());
  if (constructor->isCopyOrMoveConstructor() &&
      (constructor->isDefaulted() || is_plain_value(construction.getType())) &&
      !(constructor->isTrivial() && constructor->getParent()->isEmpty()) &&
      !(containers.contains(kind) && !constructor->isTrivial())) {
    add_use(*construction.getArg(0), HostOp::load);
  } else if (containers.contains(kind) && kind != "span" && !constructor->isMoveConstructor() &&
             construction.getNumArgs() > 0) {
    add_untraced(construction, "inside the constructor of std::" + kind);
  } else if (is_in_library(*constructor) && !containers.contains(kind) &&
             !add_operands({construction.getArgs(), construction.getNumArgs()}, *constructor,
                           *this)) {
    add_untraced(construction, "inside the constructor of " + constructor->getNameAsString());
  }
}

}  // namespace perfcast::cache
