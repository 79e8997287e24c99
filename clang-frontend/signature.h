// A kernel's parameters as the user declared them, which the IR does not keep. docs/signature.md has the
// format. This is a header since a second file that parsed Clang's would double the front end's time in the
// linter.
#ifndef TAWA_FRONTEND_SIGNATURE_H
#define TAWA_FRONTEND_SIGNATURE_H

#include <llvm-c/Core.h>

extern "C" {
#include "plugin/host/signature.h"
}

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace signature {

using namespace clang;
namespace json = llvm::json;

// Null for what is no arithmetic on integer parameters and constants.
inline json::Value extent_of(const ASTContext &context, const Expr *size) {
  if (!size) return nullptr;
  if (std::optional<llvm::APSInt> constant = size->getIntegerConstantExpr(context))
    return constant->tryExtValue();
  size = size->IgnoreParens();
  if (auto *cast = dyn_cast<CastExpr>(size)) {
    QualType from = cast->getSubExpr()->getType();
    bool keeps_value =
        from->isIntegerType() && context.getIntWidth(from) <= context.getIntWidth(size->getType());
    return keeps_value ? extent_of(context, cast->getSubExpr()) : nullptr;
  }
  if (auto *name = dyn_cast<DeclRefExpr>(size); name && isa<ParmVarDecl>(name->getDecl()))
    return name->getDecl()->getName();
  auto *binary = dyn_cast<BinaryOperator>(size);
  if (!binary || !(binary->isAdditiveOp() || binary->isMultiplicativeOp() || binary->isShiftOp()))
    return nullptr;
  json::Value left = extent_of(context, binary->getLHS()), right = extent_of(context, binary->getRHS());
  if (left.getAsNull() || right.getAsNull()) return nullptr;
  return json::Array{binary->getOpcodeStr(), std::move(left), std::move(right)};
}

inline json::Value extent_of(const ASTContext &context, const ArrayType *array) {
  if (auto *fixed = dyn_cast<ConstantArrayType>(array)) return fixed->getZExtSize();
  auto *variable = dyn_cast<VariableArrayType>(array);
  return extent_of(context, variable ? variable->getSizeExpr() : nullptr);
}

// Empty for what is no number.
inline std::string number_name(const ASTContext &context, QualType type) {
  if (type->isBooleanType()) return "bool";
  if (type->isBFloat16Type()) return "bfloat16";
  const char *kind = type->isRealFloatingType()                   ? "float"
                     : type->isSignedIntegerOrEnumerationType()   ? "int"
                     : type->isUnsignedIntegerOrEnumerationType() ? "uint"
                                                                  : nullptr;
  return kind && !type->isBitIntType() ? kind + std::to_string(context.getTypeSize(type)) : "";
}

inline std::string element_name(const ASTContext &context, QualType type, json::Array &shape) {
  if (const ArrayType *array = context.getAsArrayType(type)) {
    shape.push_back(extent_of(context, array));
    return element_name(context, array->getElementType(), shape);
  }
  if (type->isIncompleteType() || !type->isObjectType()) return "void";
  if (auto *complex = type->getAs<ComplexType>()) {
    shape.push_back(2);
    return element_name(context, complex->getElementType(), shape);
  }
  if (std::string number = number_name(context, type); !number.empty()) return number;
  const RecordDecl *record = type->getAsRecordDecl();
  if (record && record->getName() == "tawa_e4m3") return "float8_e4m3fn";
  if (record && record->getName() == "tawa_e5m2") return "float8_e5m2";
  shape.push_back(context.getTypeSizeInChars(type).getQuantity());
  return "uint8";
}

inline json::Object describe(const ASTContext &context, const ParmVarDecl *parameter) {
  QualType type = parameter->getType();
  if (!type->isPointerType()) {
    std::string number = number_name(context, type);
    return json::Object{{"name", parameter->getName()}, {"type", number.empty() ? "other" : number}};
  }
  const ArrayType *declared = context.getAsArrayType(parameter->getOriginalType());
  json::Array shape;
  shape.push_back(declared ? extent_of(context, declared) : nullptr);
  std::string element = element_name(context, type->getPointeeType(), shape);
  return json::Object{{"name", parameter->getName()}, {"type", element}, {"shape", std::move(shape)}};
}

inline bool defines_kernel(const FunctionDecl *function) {
  if (!function->hasWrittenPrototype() && !function->param_empty()) return false; // they arrive promoted
  return function->doesThisDeclarationHaveABody() && !function->isTemplated() &&
         !isa<CXXMethodDecl>(function) && !function->hasAttr<CUDAGlobalAttr>() &&
         any_of(function->specific_attrs<AnnotateAttr>(), [](const AnnotateAttr *mark) {
           return mark->getAnnotation().starts_with(KERNEL_ATTRIBUTE "=");
         });
}

// Each kernel that the declaration defines gets its signature.
inline void annotate(Decl *declaration) {
  if (isa<NamespaceDecl, LinkageSpecDecl>(declaration))
    for (Decl *member : cast<DeclContext>(declaration)->decls()) annotate(member);
  auto *function = dyn_cast<FunctionDecl>(declaration);
  if (!function || function->isInvalidDecl() || !defines_kernel(function)) return;
  ASTContext &context = function->getASTContext();
  json::Array parameters;
  for (const ParmVarDecl *parameter : function->parameters())
    parameters.push_back(describe(context, parameter));
  json::Value signature =
      json::Object{{"name", function->getNameAsString()}, {"parameters", std::move(parameters)}};
  std::string text = llvm::formatv(SIGNATURE_ATTRIBUTE "={0}", signature);
  for (FunctionDecl *each : function->redecls())
    each->addAttr(AnnotateAttr::Create(context, text, nullptr, 0, function->getLocation()));
}

} // namespace signature

#endif
