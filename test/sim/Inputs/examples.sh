#!/bin/sh
# Usage: examples.sh EXAMPLES SCRATCH COMPILER LIBRARIES
set -eu
export TAWA_DEVICE=sim TAWA_CHECK=1
for source in "$1"/*.c; do
  program=$2/$(basename "$source" .c)
  # One product is enough to compile in all its shapes of tile.
  case $source in */gemm_*.c | */linear_gelu.c | */swiglu.c) flags="-mllvm -tawa-split=1" ;; *) flags= ;; esac
  # shellcheck disable=SC2086 # all are lists of words
  $3 $flags "$source" -o "$program" $4
  # Each timing of copies and each order of warps comes once, on its own number of multiprocessors.
  for run in 0:2 4:3 8:132; do
    echo "$program, seed and multiprocessors $run"
    status=0
    TAWA_SIM_SEED=${run%:*} TAWA_SIM_SMS=${run#*:} "$program" 2>"$program.log" || status=$?
    cat "$program.log"
    [ "$status" = 0 ]
    grep -q "ran on the simulator and agrees with its C loops" "$program.log"
  done
done
