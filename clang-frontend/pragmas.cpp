// Reads `#pragma tawa`, and leaves it on the function as annotations, or on the loop as a hint.
#include "clang-frontend/signature.h"

#include <llvm-c/Core.h>

extern "C" {
#include "plugin/clauses.h"
#include "plugin/loop_pragmas.h"
}

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>

#include <deque>

// libclang-cpp exports this class, but installs no header for it.
namespace clang {
class BackendConsumer : public ASTConsumer {
  virtual void anchor();

public:
  llvm::Module *getModule() const;
};
} // namespace clang

using namespace clang;

namespace {

struct Pragma {
  SourceLocation location;
  Directive directive;
  std::string text; // the clauses, with macros and named constants replaced
  Clauses clauses;
};

// Pragmas in source order, read but not yet attached. The parser hands over a declaration only when it is
// whole.
using Pending = std::deque<Pragma>;

void error(CompilerInstance &compiler, SourceLocation at, const Twine &message) {
  DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
  diagnostics.Report(at, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << message.str();
}

class Reader : public PragmaHandler {
public:
  Reader(CompilerInstance &compiler, std::shared_ptr<Pending> pending)
      : PragmaHandler("tawa"), compiler(compiler), pending(std::move(pending)) {}

  void HandlePragma(Preprocessor &lexer, PragmaIntroducer introducer, Token &token) override {
    lexer.LexUnexpandedToken(token);
    auto directive =
        llvm::StringSwitch<std::optional<Directive>>(token.is(tok::eod) ? "" : lexer.getSpelling(token))
            .Case("kernel", DIRECTIVE_KERNEL)
            .Case("grid", DIRECTIVE_GRID)
            .Case("pipeline", DIRECTIVE_PIPELINE)
            .Default(std::nullopt);
    if (!directive)
      return error(compiler, token.getLocation(),
                   "expected 'kernel', 'grid' or 'pipeline' after '#pragma tawa'");

    Pragma pragma = {introducer.Loc, *directive, "", {}};
    std::map<size_t, SourceLocation> locations; // of the token at each offset of the text
    int nesting = 0;
    for (lexer.Lex(token); token.isNot(tok::eod); lexer.Lex(token)) {
      if (!pragma.text.empty()) pragma.text += ' ';
      locations[pragma.text.size()] = token.getLocation();
      nesting += token.is(tok::l_paren) - token.is(tok::r_paren);
      // A parameter hides any constant of its name.
      StringRef text = pragma.text;
      bool is_parameter = text.ends_with("values ( ") || text.rsplit('(').first.ends_with("distinct ");
      std::optional<llvm::APSInt> value =
          nesting && !is_parameter && token.is(tok::identifier) ? constant(token) : std::nullopt;
      pragma.text += value ? toString(*value, 10) : lexer.getSpelling(token);
    }
    locations[pragma.text.size()] = token.getLocation();

    Arena *arena = arena_create();
    ClauseError problem = clauses_parse(arena, *directive, pragma.text.c_str(), &pragma.clauses);
    if (problem.message)
      error(compiler, std::prev(locations.upper_bound(problem.offset))->second, problem.message);
    else
      pending->push_back(pragma);
    arena_destroy(arena);
  }

private:
  std::optional<llvm::APSInt> constant(const Token &name) {
    Sema &sema = compiler.getSema();
    NamedDecl *found = sema.LookupSingleName(sema.getCurScope(), name.getIdentifierInfo(), name.getLocation(),
                                             Sema::LookupOrdinaryName);
    if (auto *enumerator = dyn_cast_or_null<EnumConstantDecl>(found))
      if (!enumerator->getDeclContext()->isDependentContext()) return enumerator->getInitVal();
    auto *variable = dyn_cast_or_null<VarDecl>(found);
    if (!variable || isa<ParmVarDecl>(variable) || !variable->getType().isConstQualified())
      return std::nullopt;
    const Expr *initializer = variable->getInit();
    Expr::EvalResult result;
    if (!initializer || initializer->isValueDependent() || !initializer->EvaluateAsInt(result, sema.Context))
      return std::nullopt;
    return result.Val.getInt();
  }

  CompilerInstance &compiler;
  std::shared_ptr<Pending> pending;
};

// Walks the tree in source order, and gives each pragma to the first thing that follows it.
class Attacher : public ASTConsumer {
public:
  Attacher(CompilerInstance &compiler, std::shared_ptr<Pending> pending)
      : compiler(compiler), pending(std::move(pending)) {}

  // The code generator has told LLVM to discard names before any plugin is asked.
  void Initialize(ASTContext &) override {
    struct Opened : MultiplexConsumer {
      using MultiplexConsumer::Consumers;
    };
    for (auto &consumer : static_cast<MultiplexConsumer &>(compiler.getASTConsumer()).*&Opened::Consumers)
      if (auto *backend = dynamic_cast<BackendConsumer *>(consumer.get()))
        backend->getModule()->getContext().setDiscardValueNames(false);
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group) {
      visit(declaration);
      signature::annotate(declaration);
    }
    return true;
  }

  void HandleTranslationUnit(ASTContext &) override {
    while (!pending->empty()) misplaced(take());
  }

private:
  bool waits_before(SourceLocation location) {
    return !pending->empty() && location.isValid() &&
           compiler.getSourceManager().isBeforeInTranslationUnit(pending->front().location, location);
  }

  Pragma take() {
    Pragma first = pending->front();
    pending->pop_front();
    return first;
  }

  void misplaced(const Pragma &pragma) {
    error(compiler, pragma.location,
          pragma.directive == DIRECTIVE_KERNEL ? "'#pragma tawa kernel' must come directly before a function"
          : pragma.directive == DIRECTIVE_GRID ? "'#pragma tawa grid' must come directly before a loop"
                                               : "'#pragma tawa pipeline' must come directly before a loop");
  }

  void visit(Decl *declaration) {
    if (declaration->isImplicit() || !waits_before(declaration->getEndLoc())) return;
    auto *linkage = dyn_cast<LinkageSpecDecl>(declaration);
    if (linkage && !linkage->hasBraces() && !linkage->decls_empty()) return visit(*linkage->decls_begin());
    FunctionDecl *function = declaration->getAsFunction();
    while (waits_before(declaration->getLocation())) mark(function, take());
    if (function && function->doesThisDeclarationHaveABody())
      visit(function->getBody());
    else if (isa<NamespaceDecl, LinkageSpecDecl, TagDecl>(declaration))
      for (Decl *member : cast<DeclContext>(declaration)->decls()) visit(member);
    while (waits_before(declaration->getEndLoc())) misplaced(take());
  }

  void visit(Stmt *statement) {
    if (!statement || !waits_before(statement->getEndLoc())) return;
    for (Stmt *&child : statement->children()) {
      if (!child) continue;
      Stmt *original = child;
      while (waits_before(original->getBeginLoc())) child = hinted(child, take());
      visit(original);
    }
    while (waits_before(statement->getEndLoc())) misplaced(take());
  }

  void mark(FunctionDecl *function, const Pragma &pragma) {
    if (!function || pragma.directive != DIRECTIVE_KERNEL) return misplaced(pragma);
    if (function->hasAttr<CUDADeviceAttr>())
      return error(compiler, pragma.location, "a kernel must be a host function or a __global__ one");
    std::string clauses = KERNEL_ATTRIBUTE "=" + pragma.text;
    for (auto *earlier : function->specific_attrs<AnnotateAttr>()) {
      if (earlier->getAnnotation() == clauses) return;
      if (earlier->getAnnotation().starts_with(KERNEL_ATTRIBUTE "="))
        return error(compiler, pragma.location,
                     "an earlier '#pragma tawa kernel' gives this function other clauses");
    }
    const FunctionDecl *definition = function->getDefinition();
    if (definition &&
        compiler.getSourceManager().isBeforeInTranslationUnit(definition->getLocation(), pragma.location))
      return error(compiler, pragma.location,
                   "'#pragma tawa kernel' must come before the function's definition");

    PresumedLoc at = compiler.getSourceManager().getPresumedLoc(pragma.location);
    std::string place =
        (PRAGMA_ATTRIBUTE "=" + Twine(at.getLine()) + ":" + Twine(at.getColumn()) + ":" + at.getFilename())
            .str();
    ASTContext &context = compiler.getASTContext();
    for (const std::string &text : {clauses, place, NAME_ATTRIBUTE "=" + function->getNameAsString()})
      for (FunctionDecl *declaration : function->redecls())
        declaration->addAttr(AnnotateAttr::Create(context, text, nullptr, 0, pragma.location));
  }

  Stmt *hinted(Stmt *loop, const Pragma &pragma) {
    // Clang drops or nests the metadata of our hint when the loop has another.
    if (isa<AttributedStmt>(loop) && pragma.directive != DIRECTIVE_KERNEL) {
      error(compiler, pragma.location, "a loop under '#pragma tawa' can have no other pragma or attribute");
      return loop;
    }
    if (!isa<ForStmt, WhileStmt, DoStmt>(loop) || pragma.directive == DIRECTIVE_KERNEL) {
      misplaced(pragma);
      return loop;
    }
    ASTContext &context = compiler.getASTContext();
    unsigned code = LOOP_HINT_TAG << 24 | (pragma.directive == DIRECTIVE_PIPELINE) << 16 |
                    pragma.clauses.depth << 8 | pragma.clauses.mma_depth;
    Expr *value = IntegerLiteral::Create(context, llvm::APInt(32, code), context.IntTy, pragma.location);
    const Attr *hint = LoopHintAttr::CreateImplicit(context, LoopHintAttr::PipelineInitiationInterval,
                                                    LoopHintAttr::Numeric, value, pragma.location);
    return AttributedStmt::Create(context, pragma.location, hint, loop);
  }

  CompilerInstance &compiler;
  std::shared_ptr<Pending> pending;
};

// The reader is installed here, not in the registry of pragmas, so that -E prints the pragmas as they stand.
class Action : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    // Lines for the passes' diagnostics. Nothing of it reaches the object file.
    if (compiler.getCodeGenOpts().getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
      compiler.getCodeGenOpts().setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    auto pending = std::make_shared<Pending>();
    compiler.getPreprocessor().AddPragmaHandler(new Reader(compiler, pending));
    return std::make_unique<Attacher>(compiler, pending);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<Action> registration("tawa", "Reads #pragma tawa");

} // namespace
