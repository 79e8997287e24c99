; Clauses in hand-written IR go through the pragma's parser, and an error fails opt.
; RUN: not %tawa_opt -passes=tawa-verify -disable-output %s 2>&1 | FileCheck %s
; RUN: sed 's/"tawa-pragma"=".*"//' %s | not %tawa_opt -passes=tawa-verify -disable-output 2>&1 \
; RUN:   | FileCheck %s --check-prefix=NOWHERE

; CHECK: error: gemm.c:3:9: depth must be from 1 to 16, not 17
; NOWHERE: error: gemm: depth must be from 1 to 16, not 17
define void @gemm() "tawa-kernel"="depth(17)" "tawa-pragma"="3:9:gemm.c" {
  ret void
}
