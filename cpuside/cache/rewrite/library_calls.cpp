// System headers are not rewritten, so what their functions do to memory is recorded at the call
// where that is known, and listed as untraced where it is not.

#include <set>

#include "cpuside/cache/rewrite/accesses.h"

namespace perfcast::rewriter {

using namespace clang;
using trace::HostOp;
using Form = Access::Form;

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
const Names only_look{"size", "empty",  "capacity", "data",    "begin", "end",  "cbegin",
                      "cend", "rbegin", "rend",     "subspan", "first", "last", "size_bytes"};
const Names give_an_element{"operator[]", "at", "front", "back"};

bool is_iterator(QualType type) {
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record != nullptr && record->getName().contains("iterator");
}

// Printing is no numeric work.
bool is_text(QualType type) {
  return std_class_name(type).contains("stream") || std_class_name(type).contains("string");
}

bool is_plain_value(QualType type) {
  return std_class_name(type) == "complex" || std_class_name(type) == "pair";
}

bool is_in_memory(const Expr& lvalue, const ASTContext& context) {
  std::vector<Access> accesses;
  add_use(lvalue, HostOp::load, context, accesses);
  return !accesses.empty();
}

// Whether the callee can reach, through this argument, more than a plain variable of the caller's.
bool hands_over_memory(const Expr& argument) {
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

// Values that are passed by reference, as to std::max, std::swap and complex arithmetic. Gives
// false if the function could do anything with one of them.
bool add_operands(llvm::ArrayRef<const Expr*> arguments, const FunctionDecl& function,
                  const ASTContext& context, std::vector<Access>& accesses) {
  const bool swaps = function.getNameAsString() == "swap";
  bool known = true;
  for (unsigned i = 0; i < function.getNumParams() && i < arguments.size(); ++i) {
    const QualType type = function.getParamDecl(i)->getType();
    if (!type->isReferenceType() || is_iterator(type.getNonReferenceType()) || is_text(type))
      continue;
    const QualType value = type.getNonReferenceType();
    if (swaps ? value.isTriviallyCopyableType(context) && !value->isArrayType()
              : value.isConstQualified() && (value->isScalarType() || is_plain_value(value))) {
      add_use(*arguments[i], swaps ? HostOp::update : HostOp::load, context, accesses);
    } else {
      known = known && !is_in_memory(*arguments[i], context);
    }
  }
  return known;
}

// Gives whether the call has been accounted for.
bool add_method(const CallExpr& call, const CXXMethodDecl& method, const ASTContext& context,
                std::vector<Access>& accesses) {
  const auto* written = dyn_cast<CXXMemberCallExpr>(&call);
  const Expr* object = written != nullptr ? written->getImplicitObjectArgument() : call.getArg(0);
  const llvm::StringRef owner = std_class_name(method.getFunctionObjectParameterType());
  const std::string name = method.getNameAsString();
  if (is_plain_value(method.getFunctionObjectParameterType()) || owner.contains("atomic")) {
    const HostOp op = method.isConst()                         ? HostOp::load
                      : name == "operator=" || name == "store" ? HostOp::store
                                                               : HostOp::update;
    if (object->getType()->isPointerType()) {
      accesses.push_back(untraced(call, "inside a method that is called through a pointer"));
    } else {
      add_use(*object, op, context, accesses);
    }
    return true;
  }
  if (is_iterator(method.getFunctionObjectParameterType())) return true;
  if ((owner == "tuple" || owner == "optional" || owner == "variant") &&
      is_in_memory(*object, context)) {
    accesses.push_back(untraced(call, ("inside std::" + owner + "::" + name).str()));
    return true;
  }
  if (!containers.contains(owner)) return owner.contains("stream") || owner.contains("_ptr");
  const bool is_flat =
      owner == "vector" || owner == "array" || owner == "span" || owner == "valarray";
  if (only_look.contains(name) || (is_flat && give_an_element.contains(name) && call.isLValue()))
    return true;
  if (name == "resize" || name == "reserve" || name == "assign")
    accesses.push_back({Form::allocation, HostOp::allocation, &call, &call});
  if (name != "reserve")
    accesses.push_back(untraced(call, ("inside std::" + owner + "::" + name).str()));
  return true;
}

// _mm256_loadu_pd and its kin, which move one whole vector.
bool add_intrinsic(const CallExpr& call, llvm::StringRef name, const ASTContext& context,
                   std::vector<Access>& accesses) {
  if (!name.starts_with("_mm") || name.ends_with("_sd") || name.ends_with("_ss") ||
      call.getNumArgs() == 0)
    return false;
  const llvm::StringRef verb = name.drop_front().split('_').second.split('_').first;
  const bool loads = verb == "load" || verb == "loadu";
  if ((!loads && verb != "store" && verb != "storeu") || name.contains("_si16") ||
      name.contains("_si32") || name.contains("_si64"))
    return false;
  const QualType vector = loads ? call.getType() : call.getArg(1)->getType();
  accesses.push_back({Form::pointed_to, loads ? HostOp::load : HostOp::store, &call,
                      call.getArg(0)->IgnoreImpCasts(), 0, context.getTypeSize(vector) / 8});
  return true;
}

}  // namespace

void add_library_call(const CallExpr& call, const FunctionDecl& function, const ASTContext& context,
                      std::vector<Access>& accesses) {
  const std::string whole_name = function.getNameAsString();
  llvm::StringRef name = whole_name;
  name.consume_front("__builtin_");
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  if (method == nullptr && call.getNumArgs() == 3 &&
      (name == "memcpy" || name == "memmove" || name == "memset")) {
    accesses.push_back({.form = Form::call,
                        .op = HostOp::store,
                        .expression = &call,
                        .wrapped = call.getCallee()->IgnoreImpCasts(),
                        .word = name.str()});
    return;
  }
  if (method == nullptr && allocators.contains(name)) {
    accesses.push_back({Form::allocation, HostOp::allocation, &call, &call});
    return;
  }
  if (add_intrinsic(call, name, context, accesses)) return;
  if (name.starts_with("__sync_") && call.getNumArgs() > 0) {
    accesses.push_back({Form::pointed_to, HostOp::update, &call, call.getArg(0)->IgnoreImpCasts()});
    return;
  }
  const llvm::ArrayRef arguments(call.getArgs(), call.getNumArgs());
  const bool known = add_operands(
      arguments.drop_front(isa<CXXOperatorCallExpr>(call) && method != nullptr ? 1 : 0), function,
      context, accesses);
  if (method != nullptr && !method->isStatic() && add_method(call, *method, context, accesses))
    return;
  const bool steps = isa<CXXOperatorCallExpr>(call) && is_iterator(call.getArg(0)->getType());
  if (!steps && !harmless.contains(name) &&
      (!known || llvm::any_of(call.arguments(),
                              [](const Expr* argument) { return hands_over_memory(*argument); }))) {
    accesses.push_back(untraced(
        call, "inside " + std::string(function.isInStdNamespace() ? "std::" : "") + whole_name));
  }
}

void add_construction(const CXXConstructExpr& construction, const ASTContext& context,
                      std::vector<Access>& accesses) {
  const CXXConstructorDecl* constructor = construction.getConstructor();
  const llvm::StringRef kind = std_class_name(construction.getType());
  if (constructor->isCopyOrMoveConstructor() &&
      (constructor->isDefaulted() || is_plain_value(construction.getType())) &&
      !(constructor->isTrivial() && constructor->getParent()->isEmpty()) &&
      !(containers.contains(kind) && !constructor->isTrivial())) {
    add_use(*construction.getArg(0), HostOp::load, context, accesses);
  } else if (containers.contains(kind) && kind != "span" && !constructor->isMoveConstructor() &&
             construction.getNumArgs() > 0) {
    accesses.push_back(untraced(construction, ("inside the constructor of std::" + kind).str()));
  } else if (is_in_library(*constructor) && !containers.contains(kind) &&
             !add_operands({construction.getArgs(), construction.getNumArgs()}, *constructor,
                           context, accesses)) {
    accesses.push_back(
        untraced(construction, "inside the constructor of " + constructor->getNameAsString()));
  }
}

}  // namespace perfcast::rewriter
