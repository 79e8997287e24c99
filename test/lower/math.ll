; RUN: split-file %s %t
; RUN: %tawa_opt -passes=tawa-lower-math,tawa-lower-math -S %t/forms.ll | FileCheck %s
; RUN: not %tawa_opt -passes=tawa-lower-math -S %t/wide.ll 2>&1 | FileCheck %s --check-prefix=WIDE
; RUN: not %tawa_opt -passes=tawa-lower-math -S %t/pair.ll 2>&1 | FileCheck %s --check-prefix=PAIR
; RUN: not %tawa_opt -passes=tawa-lower-math -S %t/odd.ll 2>&1 | FileCheck %s --check-prefix=ODD

;--- forms.ll
define void @kernel() "tawa-kernel" {
  ret void
}
declare float @tanhf(float)
declare float @sqrtf(float)
declare i64 @lround(double)

; CHECK-LABEL: @helper(
define void @helper(float %x, double %d, <2 x half> %v) {
  ; CHECK-NEXT: call afn float @llvm.tanh.f32(float %x)
  %1 = call float @tanhf(float %x)
  ; CHECK-NEXT: call float @llvm.nvvm.div.full(float 1.000000e+00, float %x)
  %2 = fdiv float 1.0, %x
  ; CHECK-NEXT: fmul float %x, 2.500000e-01
  %3 = fdiv float %x, 4.0
  ; The reciprocal of 2^127 is subnormal.
  ; CHECK-NEXT: @llvm.nvvm.div.full(float %x, float 0x47E0000000000000)
  %4 = fdiv float %x, 0x47E0000000000000
  ; CHECK-NEXT: fdiv double %d, 3.0
  %5 = fdiv double %d, 3.0
  ; CHECK-NEXT: @__nv_fmod(double %d, double %d)
  %6 = frem double %d, %d
  ; CHECK-NEXT: @__nv_exp(double %d)
  %7 = call double @llvm.exp.f64(double %d)
  ; CHECK-NEXT: @llvm.sqrt.f32(float %x)
  %8 = call float @sqrtf(float %x)
  ; CHECK-NEXT: call i64 @__nv_llround(double %d)
  %9 = call i64 @lround(double %d)
  ; CHECK-COUNT-2: call float @__nv_logf(float
  %10 = call <2 x half> @llvm.log.v2f16(<2 x half> %v)
  ret void
}

;--- wide.ll
; WIDE: error: kernel: the GPU has no floating type wider than double
define void @kernel(fp128 %x) "tawa-kernel" {
  %1 = frem fp128 %x, %x
  ret void
}

;--- pair.ll
; PAIR: error: kernel: 'modf' has two results
define void @kernel(float %x) "tawa-kernel" {
  %1 = call {float, float} @llvm.modf.f32(float %x)
  ret void
}

;--- odd.ll
; ODD: error: kernel: 'powf' is not declared as <math.h> declares it
declare float @powf(float)
define void @kernel(float %x) "tawa-kernel" {
  %1 = call float @powf(float %x)
  ret void
}
