#include "cpuside/cache/rewrite/rewrite.h"

#include <clang/Basic/OpenMPKinds.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/output_checks.h"
#include "cpuside/cache/rewrite/regions.h"
#include "cpuside/cache/rewrite/walk.h"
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
        found_(find_accesses(context)) {}

  RewriteResult run(const std::vector<std::string>& functions) {
    file_at(sources_.getLocForStartOfFile(sources_.getMainFileID()));
    for (const SourceLocation place : editor_.compare_with(compilation_))
      list_untraced(place, nullptr, "in code that only another compiler than Clang takes");
    wrap_accesses();
    mark_directives();
    std::vector<std::string> undefined = mark_functions(functions);
    const bool has_regions = mark_regions(found_, context_, editor_);
    for (const auto& [statement, reason] : found_.untraced)
      list_untraced(statement->getBeginLoc(), nullptr, reason);
    unit_.untraced.assign(untraced_.begin(), untraced_.end());
    base::require(unit_.sites.size() < max_sites, "it has more than {} accesses", max_sites);
    const std::string table = to_json_text(unit_);
    const std::string call =
        format("perfcast_unit(PFC_UNIT, {:d}", !functions.empty() || has_regions);
    return {format("{}#define PFC_UNIT {}\n{}{}\n\n#line 1 \"<perfcast>\"\n{}", first_line,
                   unit_number(table), prelude_without_macros(context_), editor_.render(),
                   registration("pfc_register", call, table)),
            unit_.untraced, std::move(undefined)};
  }

 private:
  using Range = std::pair<SourceLocation, SourceLocation>;

  std::pair<std::string, uint32_t> file_at(SourceLocation token) {
    const SourceLocation place = sources_.getFileLoc(token);
    const PresumedLoc presumed = sources_.getPresumedLoc(place);
    if (presumed.isInvalid()) return {unit_.files[0].name, 0};
    const std::string name = base::Path(presumed.getFilename()).lexically_normal();
    if (std::ranges::count(unit_.files, name, &trace::HostFile::name) == 0) {
      // After #line, or in a preprocessed file, the name is not that of the text that was parsed.
      const base::Path path = (compilation_.directory / name).lexically_normal();
      const auto text = llvm::sys::fs::is_regular_file(path.string())
                            ? llvm::MemoryBuffer::getFile(path.string())
                            : std::error_code(ENOENT, std::generic_category());
      unit_.files.push_back({name, path, base::hash_of(text ? (*text)->getBuffer() : "")});
    }
    return {name, presumed.getLine()};
  }

  static std::string name_of(const Decl* owner) {
    const auto* method = dyn_cast_or_null<CXXMethodDecl>(owner);
    if (method != nullptr && method->getParent()->isLambda())
      return name_of(dyn_cast<FunctionDecl>(method->getParent()->getDeclContext()));
    const auto* function = dyn_cast_or_null<FunctionDecl>(owner);
    return function != nullptr ? function->getQualifiedNameAsString() : "";
  }

  void list_untraced(SourceLocation token, const Decl* owner, const std::string& reason) {
    const auto [file, line] = file_at(token);
    untraced_.insert({file, line, name_of(owner), reason});
  }

  trace::HostSite describe(const AccessInContext& found, const Expr& subject, HostOp op) {
    trace::HostSite site{.op = op,
                         .function = name_of(found.owner),
                         .text = text_of(*found.access.expression, context_),
                         .variable = variable_of(subject),
                         .loops = found.loops};
    std::tie(site.file, site.line) = file_at(found.access.expression->getBeginLoc());
    if (op == HostOp::allocation && !isa<CXXMemberCallExpr>(subject))
      site.variable = found.assigned;
    const auto* member = dyn_cast<MemberExpr>(&subject);
    // The members of a union must stay together.
    if (const auto* field =
            member != nullptr ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
        field != nullptr && !field->getParent()->isUnion()) {
      const RecordDecl* record = field->getParent();
      const NamedDecl* alias = record->getTypedefNameForAnonDecl();
      site.record = (alias != nullptr ? alias : record)->getNameAsString();
      site.field = field->getNameAsString();
      site.record_bytes = context_.getTypeSize(record->getTypeForDecl()) / 8;
    }
    return site;
  }

  // The copies of one macro argument get one number, so that it can be edited where it stands.
  size_t site_number(const AccessInContext& found) {
    const Access& access = found.access;
    const SourceLocation first = access.expression->getBeginLoc();
    const SourceLocation last = access.expression->getEndLoc();
    const auto [entry, added] =
        numbers_.try_emplace({sources_.getFileLoc(first), sources_.getSpellingLoc(first),
                              sources_.getFileLoc(last), sources_.getSpellingLoc(last), access.op},
                             unit_.sites.size());
    if (!added) return entry->second;
    const auto* call = dyn_cast<CallExpr>(access.expression);
    const bool by_argument = call != nullptr && access.form != Form::whole &&
                             access.form != Form::allocation && access.form != Form::each;
    unit_.sites.push_back(
        describe(found, by_argument ? *call->getArg(0) : *access.expression, access.op));
    if (access.form == Form::call && access.word != "memset")
      unit_.sites.push_back(describe(found, *call->getArg(1), HostOp::load));
    return entry->second;
  }

  void wrap(const AccessInContext& found) {
    const Access& access = found.access;
    const SourceRange range = access.wrapped->getSourceRange();
    const SourceRange length = access.form == Form::call
                                   ? cast<CallExpr>(access.expression)->getArg(2)->getSourceRange()
                                   : range;
    for (const SourceRange part : {range, length}) {
      if (const std::string obstacle = editor_.obstacle(part); !obstacle.empty()) {
        if (access.form != Form::allocation)
          list_untraced(access.expression->getBeginLoc(), found.owner, obstacle);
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
      return list_untraced(expression.getBeginLoc(), found.owner,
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
        list_untraced(expression.getBeginLoc(), found.owner, found.access.word);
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
        list_untraced(expression.getBeginLoc(), first.owner,
                      "in a template whose instantiations use it in different ways");
      } else if (first.note_before != nullptr) {
        note_before_directive(first);
      } else {
        wrap(first);
      }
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
    unit_.functions_wanted = wanted;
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
      (found ? unit_.functions_found : undefined).push_back(name);
    }
    return undefined;
  }

  const ASTContext& context_;
  const SourceManager& sources_;
  Editor& editor_;
  const Compilation& compilation_;
  FileAccesses found_;
  trace::HostUnit unit_;
  std::set<trace::Untraced> untraced_;
  std::map<std::tuple<SourceLocation, SourceLocation, SourceLocation, SourceLocation, HostOp>,
           size_t>
      numbers_;
  std::map<SourceLocation, std::multimap<int, std::string>> notes_;  // by directive
};

}  // namespace

RewriteResult instrument(const Compilation& compilation, const std::vector<std::string>& functions,
                         const std::string& output) {
  RewriteResult result;
  parse(compilation, [&](const ASTContext& context, Editor& editor) {
    result = Instrumenter(context, editor, compilation).run(functions);
    const SourceManager& sources = context.getSourceManager();
    for (auto file = sources.fileinfo_begin(); file != sources.fileinfo_end(); ++file)
      base::check_apart(compilation.directory / file->first.getName().str(), {output});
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
