// What the Editor learns while the preprocessor runs.

#include <clang/Lex/Lexer.h>
#include <clang/Lex/MacroInfo.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Pragma.h>

#include <algorithm>

#include "rewriter/editor.h"

namespace perfcast::rewriter {

using clang::SourceLocation;
using clang::SourceRange;

class Editor::Listener final : public clang::PPCallbacks {
 public:
  explicit Listener(Editor& editor) : editor_(editor), sources_(editor.sources_) {}

  class PerfcastPragma final : public clang::PragmaHandler {
   public:
    explicit PerfcastPragma(Editor& editor) : PragmaHandler("perfcast"), editor_(editor) {}
    void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                      clang::Token& first) override {
      Pragma pragma{{introducer.Loc, first.getLocation()}};
      clang::Token token;
      for (preprocessor.LexUnexpandedToken(token); token.isNot(clang::tok::eod);
           preprocessor.LexUnexpandedToken(token)) {
        pragma.words += (pragma.words.empty() ? "" : " ") + preprocessor.getSpelling(token);
        pragma.range.setEnd(token.getLocation());
      }
      editor_.pragmas_.push_back(pragma);
    }

   private:
    Editor& editor_;
  };

  void InclusionDirective(SourceLocation hash, const clang::Token& /*keyword*/,
                          llvm::StringRef /*name*/, bool /*angled*/, clang::CharSourceRange name,
                          clang::OptionalFileEntryRef file, llvm::StringRef /*search*/,
                          llvm::StringRef /*relative*/, const clang::Module* /*module*/,
                          bool /*imported*/, clang::SrcMgr::CharacteristicKind kind) override {
    entering_ = nullptr;
    if (!file || kind != clang::SrcMgr::C_User || !editor_.is_editable(hash)) return;
    // What #include_next finds depends on where its own file was found.
    const auto text = editor_.preprocessor_.getSourceManager().getMemoryBufferForFileOrNone(*file);
    if (!text || text->getBuffer().contains("include_next")) return;
    SourceLocation end = name.getEnd();
    if (end.isMacroID()) {
      end = editor_.preprocessor_.getLocForEndOfToken(
          sources_.getExpansionRange(name.getBegin()).getEnd());
    }
    entering_ =
        &(editor_.includes_[sources_.getDecomposedLoc(hash)] = {sources_.getFileOffset(end)});
  }

  void FileChanged(SourceLocation place, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*before*/) override {
    if (reason != EnterFile || entering_ == nullptr) return;
    editor_.inlined_.insert(std::exchange(entering_, nullptr)->file = sources_.getFileID(place));
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition,
                    SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    const SourceLocation place = sources_.getExpansionLoc(name.getLocation());
    const clang::MacroInfo* macro = definition.getMacroInfo();
    if (macro == nullptr || !editor_.is_editable(place)) return;
    if (std::ranges::any_of(macro->tokens(), [](const clang::Token& token) {
          return token.isOneOf(clang::tok::hash, clang::tok::hashhash);
        }))
      editor_.stringifying_.insert(place);
    // Clang's own headers expand to builtins that gcc lacks.
    const llvm::StringRef header = sources_.getFilename(macro->getDefinitionLoc());
    const llvm::StringRef spelling = name.getIdentifierInfo()->getName();
    if (macro->isBuiltinMacro()
            ? spelling.contains("FILE") || spelling == "__LINE__" || spelling == "__TIMESTAMP__"
            : macro->isObjectLike() && !editor_.is_editable(macro->getDefinitionLoc()))
      editor_.kept_names_[name.getLocation()] = spelling;
    if (spelling.starts_with("__GNUC") || spelling.starts_with("__clang") ||
        spelling == "__VERSION__" || spelling == "_OPENMP" || spelling == "__COUNTER__" ||
        spelling == "__TIME__" || spelling == "__DATE__" || spelling == "_Pragma" ||
        header.ends_with("intrin.h") || header.ends_with("/tgmath.h") ||
        header.ends_with("/stdatomic.h"))
      editor_.unexpandable_.insert(place);
  }

  void PragmaDirective(SourceLocation hash, clang::PragmaIntroducerKind kind) override {
    if (kind != clang::PIK_HashPragma) {
      editor_.unexpandable_.insert(sources_.getExpansionLoc(hash));
    } else if (editor_.is_editable(hash)) {
      const clang::LangOptions& language = editor_.preprocessor_.getLangOpts();
      const auto keyword = clang::Lexer::findNextToken(hash, sources_, language);
      const auto word = clang::Lexer::findNextToken(keyword->getLocation(), sources_, language);
      if (!word || word->isNot(clang::tok::raw_identifier)) return;
      const std::string name = word->getRawIdentifier().str();
      if (name == "once") editor_.replace({hash, word->getLocation()}, "");
      if ((name == "scop" || name == "endscop") && sources_.isInMainFile(hash))
        editor_.scop_pragmas_.push_back({{hash, word->getLocation()}, name});
    }
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation /*endif*/) override {
    if (editor_.is_editable(range.getBegin())) editor_.skipped_.push_back(range);
  }

 private:
  Editor& editor_;
  const clang::SourceManager& sources_;
  Include* entering_ = nullptr;
};

Editor::Editor(clang::Preprocessor& preprocessor)
    : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()) {
  preprocessor.addPPCallbacks(std::make_unique<Listener>(*this));
  preprocessor.AddPragmaHandler(new Listener::PerfcastPragma(*this));
  preprocessor.setTokenWatcher([this](const clang::Token& token) { record_token(token); });
}

void Editor::record_token(const clang::Token& token) {
  if (!token.getLocation().isMacroID()) return;
  const clang::CharSourceRange range = sources_.getExpansionRange(token.getLocation());
  if (!is_editable(range.getBegin())) return;
  Invocation& invocation = invocations_[range.getBegin()];
  invocation.last = std::max(invocation.last, range.getEnd());
  invocation.tokens.push_back(token);
  if (token.isAnnotation() || !token.isExpandDisabled()) return;
  // A macro that names itself would be expanded once more, unless it expands to its name alone.
  const clang::MacroInfo* macro = preprocessor_.getMacroInfo(token.getIdentifierInfo());
  if (macro != nullptr && (macro->isFunctionLike() || macro->getNumTokens() != 1))
    unexpandable_.insert(range.getBegin());
}

}  // namespace perfcast::rewriter
