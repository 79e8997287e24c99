#!/usr/bin/env bash
# Usage: seeds.sh SAVED SEEDS. Fills SEEDS/PARSER from the project's files and from those of -tawa-save=SAVED.
set -euo pipefail
saved=$1 seeds=$2
cd "$(dirname "$0")/../.."
mkdir -p "$seeds"/{clauses,plan,tuning,ptx}

grep -rhoP '#pragma tawa (kernel|pipeline) \K.*' examples test docs | sort -u | split -l 1 - "$seeds/clauses/"
cp test/runtime/Inputs/*.plan "$saved"/*.plan "$seeds/plan"
cp test/tune/Inputs/*.tuning "$seeds/tuning"

# Whole kernels are slow to read, so there is also a small one for each form of instruction.
cp test/hardening/parsers/*.ptx "$saved"/*.ptx "$seeds/ptx"
cat "$saved"/*.ptx test/unit/sim/*.cpp | grep -oP '(^|[\s"(])\K(@!?%\w+ )?[a-z][\w:]*(\.[\w:]+)*\s[^;"]*;' |
  awk -v folder="$seeds/ptx" '/%/ && !seen[$1 ~ /^@/ ? $2 : $1]++ {
    file = folder "/" NR
    print ".entry k(.param .b64 out) .maxntid 128 {" > file
    print ".reg .b64 %p<9999>, %h<99>, %rs<9999>, %r<9999>, %rd<9999>, %d<99>, %t, %s;" > file
    print "L: " $0 " @%p1 bra L; }" > file
    close(file)
  }'
