#!/bin/sh
# each_build.sh COMPILER FLAG...: builds a.out with each line of flags from stdin, and runs it in the simulator.
# Every build must give the first one's instructions.
set -eu
while read -r flags; do
  echo "with $flags"
  # shellcheck disable=SC2086
  "$@" $flags -mllvm -tawa-save=saved
  TAWA_DEVICE=sim TAWA_CHECK=1 ./a.out 2>said
  grep 'ran on the simulator and agrees' said
  sed -n 's|\s*//.*||; /^\s[@a-z]/p' saved/*.ptx >got
  grep -q st.global got
  [ -f want ] || cp got want
  diff want got
  rm -r a.out saved
done
