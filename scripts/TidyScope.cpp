// A plugin for clang-tidy that keeps its checks out of system headers. It reports nothing there
// anyway, and walking MLIR's takes over ten seconds for each of our files.
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

namespace {

struct ScopeSetter : clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::vector<clang::Decl *> own;
    for (clang::Decl *declaration : context.getTranslationUnitDecl()->decls())
      if (clang::SourceLocation at = declaration->getLocation();
          at.isValid() && !context.getSourceManager().isInSystemHeader(at))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

struct TidyScope : clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &,
                                                        llvm::StringRef) override {
    return std::make_unique<ScopeSetter>();
  }
  bool ParseArgs(const clang::CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<TidyScope> registration("tidy-scope", "");

} // namespace
