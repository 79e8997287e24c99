// Reads `#pragma tawa`, and leaves it on the function as annotations, or on the loop as a hint.
#include "clang-frontend/signature.h"

#include <llvm-c/Core.h>

extern "C" {
#include "plugin/clauses.h"
#include "plugin/loop_pragmas.h"
}

#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Sema/TemplateInstCallback.h>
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

std::optional<Directive> read_directive(Preprocessor &lexer, Token &token) {
  lexer.LexUnexpandedToken(token);
  return llvm::StringSwitch<std::optional<Directive>>(token.is(tok::eod) ? "" : lexer.getSpelling(token))
      .Case("kernel", DIRECTIVE_KERNEL)
      .Case("grid", DIRECTIVE_GRID)
      .Case("pipeline", DIRECTIVE_PIPELINE)
      .Default(std::nullopt);
}

// A handler with no name gets the pragmas that Clang would ignore. One of ours among them would quietly leave
// its kernel on the CPU.
class Speller : public PragmaHandler {
public:
  explicit Speller(CompilerInstance &compiler) : compiler(compiler) {}

  void HandlePragma(Preprocessor &lexer, PragmaIntroducer, Token &token) override {
    SourceLocation at = token.getLocation();
    std::string spelling = token.is(tok::eod) ? "" : lexer.getSpelling(token);
    StringRef name = spelling;
    if (name.starts_with_insensitive("tawa") ||
        (name.edit_distance_insensitive("tawa") <= 2 && read_directive(lexer, token)))
      error(compiler, at, "unknown pragma '" + name + "'; did you mean '#pragma tawa'?");
    else
      lexer.Diag(at, diag::warn_pragma_ignored);
  }

private:
  CompilerInstance &compiler;
};

class Reader : public PragmaHandler {
public:
  Reader(CompilerInstance &compiler, std::shared_ptr<Pending> pending)
      : PragmaHandler("tawa"), compiler(compiler), pending(std::move(pending)) {}

  void HandlePragma(Preprocessor &lexer, PragmaIntroducer introducer, Token &token) override {
    std::optional<Directive> directive = read_directive(lexer, token);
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

// Calls `act` just before the body of a function is made from a template.
class BeforeInstantiation : public TemplateInstantiationCallback {
public:
  explicit BeforeInstantiation(std::function<void(FunctionDecl *)> act) : act(std::move(act)) {}
  void initialize(const Sema &) override {}
  void finalize(const Sema &) override {}
  void atTemplateEnd(const Sema &, const Sema::CodeSynthesisContext &) override {}
  void atTemplateBegin(const Sema &, const Sema::CodeSynthesisContext &step) override {
    if (step.Kind != Sema::CodeSynthesisContext::TemplateInstantiation) return;
    if (auto *function = dyn_cast_or_null<FunctionDecl>(step.Entity)) act(function);
  }

private:
  std::function<void(FunctionDecl *)> act;
};

// Walks the tree in source order, and gives each pragma to the first thing that follows it.
class Attacher : public SemaConsumer {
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

  void InitializeSema(Sema &sema) override {
    sema.TemplateInstCallbacks.push_back(
        std::make_unique<BeforeInstantiation>([this](FunctionDecl *instance) { inherit(instance); }));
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
  // A template may be instantiated while its namespace is still open, and an instance may have been declared
  // before the pragma was read.
  void inherit(FunctionDecl *instance) {
    FunctionDecl *pattern = instance->getTemplateInstantiationPattern();
    if (!pattern) return;
    Decl *outermost = pattern;
    while (!outermost->getLexicalDeclContext()->isTranslationUnit())
      outermost = cast<Decl>(outermost->getLexicalDeclContext());
    horizon = pattern->getEndLoc();
    if (waits_before(horizon)) visit(outermost);
    horizon = {};
    if (clauses_of(instance)) return;
    for (auto *note : pattern->specific_attrs<AnnotateAttr>())
      if (note->getAnnotation().starts_with("tawa-"))
        annotate(instance, note->getAnnotation(), note->getLocation());
  }

  bool waits_before(SourceLocation location) {
    auto is_after = [&](SourceLocation other) {
      return compiler.getSourceManager().isBeforeInTranslationUnit(pending->front().location, other);
    };
    return !pending->empty() && location.isValid() && is_after(location) &&
           (horizon.isInvalid() || is_after(horizon));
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

  static bool is_instance(const Decl *declaration) {
    if (auto *function = dyn_cast<FunctionDecl>(declaration)) return function->isTemplateInstantiation();
    auto *variable = dyn_cast<VarDecl>(declaration);
    return variable && isTemplateInstantiation(variable->getTemplateSpecializationKind());
  }

  void visit(Decl *declaration) {
    FunctionDecl *function = declaration->getAsFunction();
    // An instance has the locations of its template, and would take the pragmas of whatever precedes that.
    if (declaration->isImplicit() || is_instance(declaration)) return;
    // A namespace that is still open has no end yet.
    bool is_open = horizon.isValid() && isa<NamespaceDecl, LinkageSpecDecl>(declaration);
    if (!waits_before(is_open ? horizon : declaration->getEndLoc())) return;
    if (auto *befriended = dyn_cast<FriendDecl>(declaration); befriended && befriended->getFriendDecl())
      return visit(befriended->getFriendDecl());
    if (auto *generic = dyn_cast<ClassTemplateDecl>(declaration)) return visit(generic->getTemplatedDecl());
    auto *linkage = dyn_cast<LinkageSpecDecl>(declaration);
    if (linkage && !linkage->hasBraces() && !linkage->decls_empty()) return visit(*linkage->decls_begin());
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
    if (const AnnotateAttr *earlier = clauses_of(function)) {
      if (earlier->getAnnotation() != clauses)
        error(compiler, pragma.location,
              "an earlier '#pragma tawa kernel' gives this function other clauses");
      return;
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
    for (const std::string &text : {clauses, place, NAME_ATTRIBUTE "=" + function->getNameAsString()})
      annotate(function, text, pragma.location);
    if (compiler.getLangOpts().isSignedOverflowDefined())
      annotate(function, WRAPS_ATTRIBUTE, pragma.location);
  }

  static const AnnotateAttr *clauses_of(const FunctionDecl *function) {
    for (auto *note : function->specific_attrs<AnnotateAttr>())
      if (note->getAnnotation().starts_with(KERNEL_ATTRIBUTE "=")) return note;
    return nullptr;
  }

  void annotate(FunctionDecl *function, StringRef text, SourceLocation at) {
    for (FunctionDecl *declaration : function->redecls())
      declaration->addAttr(AnnotateAttr::Create(compiler.getASTContext(), text, nullptr, 0, at));
  }

  Stmt *hinted(Stmt *loop, const Pragma &pragma) {
    // Clang drops or nests the metadata of our hint when the loop has another.
    if (isa<AttributedStmt>(loop) && pragma.directive != DIRECTIVE_KERNEL) {
      error(compiler, pragma.location, "a loop under '#pragma tawa' can have no other pragma or attribute");
      return loop;
    }
    if (!isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(loop) || pragma.directive == DIRECTIVE_KERNEL) {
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
  SourceLocation horizon; // if valid, what follows it may be only half parsed, and its pragmas must wait
};

// The reader is installed here, not in the registry of pragmas, so that -E prints the pragmas as they stand.
class Action : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    // Lines for the passes' diagnostics. Nothing of it reaches the object file.
    if (compiler.getCodeGenOpts().getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
      compiler.getCodeGenOpts().setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    auto pending = std::make_shared<Pending>();
    compiler.getPreprocessor().AddPragmaHandler(new Reader(compiler, pending));
    compiler.getPreprocessor().AddPragmaHandler(new Speller(compiler));
    return std::make_unique<Attacher>(compiler, pending);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<Action> registration("tawa", "Reads #pragma tawa");

} // namespace
