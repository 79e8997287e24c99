// A kernel's parameters as the user declared them, which the IR does not keep.
#ifndef TAWA_FRONTEND_SIGNATURE_H
#define TAWA_FRONTEND_SIGNATURE_H

#include <clang/AST/Decl.h>

// Annotates each kernel that this defines with its signature. docs/signature.md has the format.
void annotate_signatures(clang::Decl *declaration);

#endif
