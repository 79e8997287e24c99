#include "plugin/shims/diagnostics.h"

#include "plugin/shims/system.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>

using namespace llvm;

static DiagnosticLocation locate(LLVMContext &context, Place place) {
  if (!place.line) return {};
  DIFile *file = DIFile::get(context, place.file, place.folder);
  DISubprogram *scope = DISubprogram::get(context, file, "", "", file, place.line, nullptr, place.line,
                                          nullptr, 0, 0, DINode::FlagZero, DISubprogram::SPFlagZero, nullptr);
  return DebugLoc(DILocation::get(context, place.line, place.column, scope));
}

void diagnose(LLVMContextRef context, LLVMValueRef function, Severity severity, Place place,
              const char *text) {
  LLVMContext &llvm = *unwrap(context);
  DiagnosticSeverity level = severity == SEVERITY_ERROR ? DS_Error : DS_Warning;
  if (!function) {
    if (severity <= SEVERITY_WARNING) llvm.diagnose(DiagnosticInfoGeneric(text, level));
    return;
  }
  const Function &owner = *unwrap<Function>(function);
  DiagnosticLocation location = locate(llvm, place);
  if (severity == SEVERITY_REMARK)
    llvm.diagnose(OptimizationRemark("tawa", "Made", location, &owner.front()) << text);
  else if (severity == SEVERITY_MISSED)
    llvm.diagnose(OptimizationRemarkMissed("tawa", "Missed", location, &owner.front()) << text);
  else if (inside_clang()) // the one kind of error that Clang places in the source, and prints bare
    llvm.diagnose(DiagnosticInfoUnsupported(owner, text, location, level));
  else if (place.line)
    llvm.diagnose(DiagnosticInfoGenericWithLoc(text, owner, location, level));
  else
    llvm.diagnose(DiagnosticInfoGeneric(owner.getName() + ": " + text, level));
}
