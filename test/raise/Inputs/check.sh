#!/bin/sh
# check.sh CHECK_FORMULAS SOURCE PREFIX: checks the kernels of SOURCE as Clang gives them at -O0 and at -O2 -g.
set -e
clang -w -shared -fPIC --rtlib=compiler-rt -fsanitize-coverage=func,trace-loads,trace-stores -fno-sanitize-link-runtime \
  -Dmemset=traced_memset -Dmemcpy=traced_memcpy "$2" -lm -o "$3.so"
for flags in "-O0 -gline-tables-only" "-O2 -g"; do
  # shellcheck disable=SC2086
  clang -w $flags -fno-discard-value-names -Xclang -disable-llvm-passes -S -emit-llvm "$2" -o "$3.ll"
  "$1" "$3.ll" "$3.so"
done
