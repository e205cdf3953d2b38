#include "cpuside/cache/rewrite/rewrite.h"

#include <clang/Basic/OpenMPKinds.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/output_checks.h"
#include "cpuside/cache/rewrite/calls.h"
#include "cpuside/cache/rewrite/describe.h"
#include "cpuside/cache/rewrite/regions.h"
#include "rewriter/editor.h"
#include "rewriter/parse.h"

namespace perfcast::cache {

using namespace clang;
using namespace rewriter;
using fmt::format;
using trace::HostOp;
using Form = Access::Form;

namespace {

constexpr std::string_view first_line = "/* Rewritten by perfcast to record its accesses. */\n";
constexpr size_t max_sites = 1 << 20;
constexpr std::array macro_names{"PFC_LOAD", "PFC_STORE", "PFC_UPDATE"};

std::string unit_number(const std::string& table) {
  return format("0x{}u", base::hash_of(table).substr(0, 8));
}

// A constructor that passes the table of sites to the run-time library.
std::string registration(const std::string& name, const std::string& call,
                         const std::string& table) {
  std::string text =
      format("__attribute__((__constructor__(101))) static void {}(void) {{\n  {}, __extension__",
             name, call);
  for (size_t start = 0; start < table.size();) {
    const size_t end = std::min(table.find("{\"file\"", start + 1), table.size());
    text += "\n    " + string_literal(std::string_view(table).substr(start, end - start));
    start = end;
  }
  return text + ");\n}\n";
}

// A flag such as -DT=float must not reach the prelude's own names.
std::string prelude_without_macros(const ASTContext& context) {
  const std::string prelude(prelude_files()[0].text);
  Lexer lexer({}, context.getLangOpts(), prelude.data(), prelude.data(),
              prelude.data() + prelude.size());
  std::set<std::string> macros;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.isNot(tok::raw_identifier)) continue;
    const StringRef name = token.getRawIdentifier();
    if (!name.starts_with("__") && !name.starts_with("PFC_") &&
        context.Idents.get(name).hadMacroDefinition())
      macros.insert(name.str());
  }
  std::string before;
  std::string after;
  for (const std::string& name : macros) {
    before += format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    after += format("#pragma pop_macro(\"{}\")\n", name);
  }
  return before + prelude + after;
}

class Instrumenter {
 public:
  Instrumenter(const ASTContext& context, Editor& editor, const Compilation& compilation)
      : context_(context),
        sources_(context.getSourceManager()),
        editor_(editor),
        compilation_(compilation),
        found_(find_accesses(context)),
        describer_(context, compilation, found_) {}

  RewriteResult run(const std::vector<std::string>& functions) {
    for (const SourceLocation place : editor_.compare_with(compilation_))
      describer_.list_untraced(place, nullptr,
                               "in a conditional branch that Clang does not compile");
    wrap_accesses();
    wrap_calls();
    mark_directives();
    std::vector<std::string> undefined = mark_functions(functions);
    const bool has_regions = mark_regions(found_, context_, editor_);
    for (const auto& [statement, reason] : found_.untraced)
      describer_.list_untraced(statement->getBeginLoc(), nullptr, reason);
    const trace::HostUnit unit = describer_.finish();
    base::require(unit.sites.size() < max_sites, "it has more than {} accesses", max_sites);
    const std::string table = to_json_text(unit);
    const std::string call =
        format("perfcast_unit(PFC_UNIT, {:d}", !functions.empty() || has_regions);
    return {format("{}#define PFC_UNIT {}\n{}{}\n\n#line 1 \"<perfcast>\"\n{}", first_line,
                   unit_number(table), prelude_without_macros(context_), editor_.render(),
                   registration("pfc_register", call, table)),
            unit.untraced, std::move(undefined)};
  }

  ForPass run_for_pass(const std::vector<std::string>& functions) {
    const bool has_marks =
        !editor_.pragmas().empty() || llvm::any_of(functions, [&](const std::string& name) {
          return llvm::any_of(found_.functions,
                              [&](const FunctionDecl* one) { return has_name(*one, name); });
        });
    if (has_marks) editor_.compare_with(compilation_);
    mark_functions(functions);
    const bool has_regions = mark_regions(found_, context_, editor_);
    ForPass result{describer_.whole_table()};
    result.table.narrows = has_regions || !functions.empty();
    if (has_marks) result.text = prelude_without_macros(context_) + editor_.render();
    return result;
  }

 private:
  using Range = std::pair<SourceLocation, SourceLocation>;

  // The copies of one macro argument get one number, so that it can be edited where it stands.
  size_t site_number(const AccessInContext& found) {
    const Access& access = found.access;
    const SourceLocation first = access.expression->getBeginLoc();
    const SourceLocation last = access.expression->getEndLoc();
    const auto [entry, added] =
        numbers_.try_emplace({sources_.getFileLoc(first), sources_.getSpellingLoc(first),
                              sources_.getFileLoc(last), sources_.getSpellingLoc(last), access.op});
    if (!added) return entry->second;
    const size_t number = describer_.add_site(found);
    const bool takes_caller =
        describer_.unit.sites[number].takes_caller && access.op != HostOp::call;
    return entry->second = number + (takes_caller ? max_sites : 0);
  }

  void wrap(const AccessInContext& found) {
    const Access& access = found.access;
    const SourceRange range = access.wrapped->getSourceRange();
    const SourceRange length = access.form == Form::call
                                   ? cast<CallExpr>(access.expression)->getArg(2)->getSourceRange()
                                   : range;
    for (const SourceRange part : {range, length}) {
      if (const std::string obstacle = editor_.obstacle(part); !obstacle.empty()) {
        if (access.op < HostOp::allocation)
          describer_.list_untraced(access.expression->getBeginLoc(), found.owner, obstacle);
        return;
      }
    }
    const size_t n = site_number(found);
    const auto around = [&](const std::string& before, const char* after = ")") {
      editor_.wrap(range, before, after, found.depth);
    };
    const std::string part = format("({}, {}, {}, ", n, access.offset, access.bytes);
    switch (access.form) {
      case Form::whole:
        return around(format("{}({}, ", macro_names.at(static_cast<size_t>(access.op)), n));
      case Form::part: return around("PFC_IN" + part);
      case Form::pointed_to: return around("PFC_AT" + part);
      case Form::of_this: return around("PFC_AT" + part + "this)->", "");
      case Form::allocation: return around(format("PFC_ALLOC({}, ", n));
      case Form::wrapper: return around(format("PFC_WRAPPER({}, ", n));
      case Form::named: return around(format("PFC_NAMED({}, ", n));
      case Form::caller: return around(format("PFC_CALL({}, ", n));
      case Form::each: return around(format("PFC_EACH({}, ", n));
      case Form::call:
        around(format("PFC_AS({}, ", access.word));
        return editor_.wrap(length, "", format(", PFC_SITE({})", n), found.depth);
      case Form::untraced: break;
    }
  }

  void note_before_directive(const AccessInContext& found) {
    const Expr& expression = *found.access.expression;
    const std::string text = written_text(expression.getSourceRange(), context_);
    if (text.empty() || editor_.place_before(found.note_before->getBeginLoc()).isInvalid())
      return describer_.list_untraced(expression.getBeginLoc(), found.owner,
                                      "in a macro in an OpenMP atomic or loop header");
    // The deepest come first, as they are evaluated.
    notes_[found.note_before->getBeginLoc()].emplace(
        -found.depth, format(" PFC_NOTE({}, {});", site_number(found), text));
  }

  // A template has one text for all its instantiations, so they must agree on what it does.
  void wrap_accesses() {
    std::map<std::pair<Range, bool>, std::vector<const AccessInContext*>> by_text;
    std::vector<const std::vector<const AccessInContext*>*> in_order;
    for (const AccessInContext& found : found_.accesses) {
      const Expr& expression = *found.access.expression;
      if (found.access.form == Form::untraced) {
        describer_.list_untraced(expression.getBeginLoc(), found.owner, found.access.word);
        continue;
      }
      auto& same = by_text[{{expression.getBeginLoc(), expression.getEndLoc()},
                            found.access.form == Form::allocation}];
      if (same.empty()) in_order.push_back(&same);
      same.push_back(&found);
    }
    for (const auto* same : in_order) {
      AccessInContext first = *same->front();
      const Expr& expression = *first.access.expression;
      std::set<const Decl*> agree;
      bool differ = false;
      for (const AccessInContext* other : *same) {
        const auto shape = [](const Access& a) {
          return std::tie(a.form, a.op, a.offset, a.bytes);
        };
        differ |= shape(other->access) != shape(first.access);
        agree.insert(other->owner);
        // A sum of integers may be reordered, and the same text for doubles may not.
        for (size_t i = 0; i < std::min(first.loops.size(), other->loops.size()); ++i) {
          if (first.loops[i].legality != other->loops[i].legality) first.loops[i].legality = 0;
        }
      }
      const auto all =
          found_.instantiations.find({expression.getBeginLoc(), expression.getEndLoc()});
      if (differ || (all != found_.instantiations.end() && all->second != agree)) {
        describer_.list_untraced(expression.getBeginLoc(), first.owner,
                                 "in a template whose instantiations use it in different ways");
      } else if (first.note_before != nullptr) {
        note_before_directive(first);
      } else {
        wrap(first);
      }
    }
  }

  // In a template, the call must be one in every instantiation.
  void wrap_calls() {
    const std::vector<AccessInContext> calls = calls_to_wrap(
        found_.calls, context_, [&](SourceLocation place) { return describer_.is_foreign(place); });
    const auto key_of = [](const AccessInContext& call) {
      const Expr& expression = *call.access.expression;
      return std::pair(Range(expression.getBeginLoc(), expression.getEndLoc()), call.access.form);
    };
    std::map<std::pair<Range, Form>, std::set<const Decl*>> owners;
    for (const AccessInContext& call : calls) owners[key_of(call)].insert(call.owner);
    for (const AccessInContext& call : calls) {
      const auto own = owners.extract(key_of(call));
      const auto all = found_.instantiations.find(key_of(call).first);
      if (own && (all == found_.instantiations.end() || all->second == own.mapped())) wrap(call);
    }
  }

  void mark_directives() {
    std::set<SourceLocation> marked;
    for (const auto& [directive, depth] : found_.directives) {
      const SourceLocation place = editor_.place_before(directive->getBeginLoc());
      if (place.isInvalid() || !marked.insert(place).second) continue;
      if (isa<OMPBarrierDirective>(directive)) {
        editor_.wrap(place, "perfcast_barrier();" + editor_.resume_at(place), "", depth);
        continue;
      }
      const bool forks = isOpenMPParallelDirective(directive->getDirectiveKind());
      const bool waits =
          isa<OMPForDirective, OMPForSimdDirective, OMPSectionsDirective, OMPSingleDirective>(
              directive) &&
          !directive->hasClausesOfKind<OMPNowaitClause>();
      std::string before;
      for (const auto& [order, note] : notes_[directive->getBeginLoc()]) before += note;
      if (forks) before += " perfcast_fork();";
      if (before.empty() && !waits) continue;
      editor_.wrap({place, last_token(*directive, context_)},
                   "{" + before + editor_.resume_at(place),
                   forks   ? " perfcast_join(); }"
                   : waits ? " perfcast_barrier(); }"
                           : " }",
                   depth);
    }
  }

  // Returns the names that this file does not define.
  std::vector<std::string> mark_functions(const std::vector<std::string>& wanted) {
    describer_.unit.functions_wanted = wanted;
    std::vector<std::string> undefined;
    std::set<SourceLocation> marked;
    for (const std::string& name : wanted) {
      bool found = false;
      for (const FunctionDecl* function : found_.functions) {
        if (!has_name(*function, name)) continue;
        const auto* body = dyn_cast<CompoundStmt>(function->getBody());
        base::require<base::UsageError>(body != nullptr && !function->isConstexpr() &&
                                            editor_.obstacle(body->getLBracLoc()).empty(),
                                        "--function {}: it is constexpr, a coroutine, one try "
                                        "block or made by a macro; name its caller",
                                        name);
        if (marked.insert(body->getLBracLoc()).second)
          editor_.wrap(body->getLBracLoc(), "", " PFC_TRACE_SCOPE", 0);
        found = true;
      }
      (found ? describer_.unit.functions_found : undefined).push_back(name);
    }
    return undefined;
  }

  const ASTContext& context_;
  const SourceManager& sources_;
  Editor& editor_;
  const Compilation& compilation_;
  FileAccesses found_;
  Describer describer_;
  std::map<std::tuple<SourceLocation, SourceLocation, SourceLocation, SourceLocation, HostOp>,
           size_t>
      numbers_;
  std::map<SourceLocation, std::multimap<int, std::string>> notes_;  // by directive
};

void check_apart(const ASTContext& context, const Compilation& compilation,
                 const std::string& output) {
  const SourceManager& sources = context.getSourceManager();
  for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end(); ++file)
    base::check_apart(compilation.directory / file->first.getName().str(), {output});
}

}  // namespace

RewriteResult instrument(const Compilation& compilation, const std::vector<std::string>& functions,
                         const std::string& output) {
  RewriteResult result;
  parse(compilation, [&](const ASTContext& context, Editor& editor) {
    result = Instrumenter(context, editor, compilation).run(functions);
    check_apart(context, compilation, output);
  });
  return result;
}

ForPass describe(const Compilation& compilation, const std::vector<std::string>& functions,
                 const std::string& output) {
  ForPass result;
  parse(compilation, [&](const ASTContext& context, Editor& editor) {
    result = Instrumenter(context, editor, compilation).run_for_pass(functions);
    check_apart(context, compilation, output);
  });
  return result;
}

// This does not use the prelude, since that may be what the compiler refused.
std::string untraced_notice(const std::string& file, const std::string& reason) {
  const std::string table = trace::to_json_text({.untraced = {{file, 0, "", reason}}});
  const std::string number = unit_number(table);
  return format(
      "extern void pfc_unit_{}(unsigned, int, const char*) __asm__(\"perfcast_unit\") "
      "__attribute__((__visibility__(\"default\")));\n{}",
      number, registration("pfc_untraced_" + number, format("pfc_unit_{0}({0}, 0", number), table));
}

bool is_rewritten(std::string_view text) { return text.starts_with(first_line); }

}  // namespace perfcast::cache
