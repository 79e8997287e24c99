// DEFINE: %{cc} = %tawa_cc -c -o %t.o %s
// RUN: rm -rf %t.dir && mkdir %t.dir

// RUN: %{cc} -mllvm "-tawa-save=%t.dir/new folder" 2>&1 | count 0
// RUN: FileCheck %s --check-prefix=PTX --implicit-check-not=.loc < "%t.dir/new folder/gemm.ptx"
// RUN: grep -q '^(plan ' "%t.dir/new folder/gemm.plan"
// RUN: %tawa_opt -passes=tawa-verify -disable-output "%t.dir/new folder/gemm.02-tawa-tile.ll"
// PTX: .version 8.6
// PTX: .target sm_90a{{$}}
// PTX: wgmma.mma_async

// RUN: %{cc} -g -mllvm -tawa-save=%t.dir
// RUN: FileCheck %s --check-prefixes=PTX,LINES --implicit-check-not=.debug_info < %t.dir/gemm.ptx
// LINES: .loc
// LINES: .file {{.*}}flags.c"

// A default fills in what the pragma leaves out, and no more.
// RUN: %{cc} -Rpass=tawa -mllvm -tawa-tile=64,32,64 -mllvm -tawa-depth=5 -mllvm -tawa-mma-depth=1 \
// RUN:   -mllvm -tawa-consumers=1 -mllvm -tawa-cluster=1 -mllvm -tawa-persistent=0 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DEFAULTS
// DEFAULTS: remark: {{.*}}tile(64, 32, 64) consumers(1) cluster(1) persistent(0){{.*}} ring of 2 x
// DEFAULTS: remark: {{.*}} is launched with {{[0-9]+}} registers a thread

// RUN: not %{cc} -mllvm -tawa-cluster=3 2>&1 | FileCheck %s --check-prefix=CLUSTER --implicit-check-not=error:
// CLUSTER: error: -tawa-cluster=3: cluster must be 1, 2 or 4, not 3
// RUN: not %{cc} -mllvm -tawa-mma-depth=3 2>&1 | FileCheck %s --check-prefix=TOGETHER
// TOGETHER: error: mma_depth(3) exceeds depth(2)

// RUN: not %{cc} -mllvm -tawa-passes=tawa-nothing 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: -tawa-passes: unknown module pass 'tawa-nothing'
// RUN: not %{cc} -mllvm -tawa-passes=sroa,tawa-prepare 2>&1 | FileCheck %s --check-prefix=PLAN
// PLAN: error: the list of passes must go on with tawa-tile, which leaves the tile IR

// RUN: not %{cc} -mllvm -tawa-save=%s/folder 2>&1 | FileCheck %s --check-prefix=SAVE
// SAVE: error: -tawa-save cannot write to '{{.*}}/folder'
// RUN: not %{cc} -mllvm -tawa-ptxas=%t.dir/absent 2>&1 | FileCheck %s --check-prefix=PTXAS
// PTXAS: error: cannot run '{{.*}}absent'{{.*}}-tawa-ptxas=PATH
// RUN: not %{cc} -DERF -mllvm -tawa-libdevice=%t.dir/absent 2>&1 | FileCheck %s --check-prefix=LIBDEVICE
// LIBDEVICE: error: cannot use libdevice at '{{.*}}absent'

// RUN: %{cc} -mllvm -tawa-ptxas=%S/Inputs/ptxas.sh 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NOTES --implicit-check-not=warning:
// NOTES: flags.c:[[#%u,PRAGMA:]]:1: warning: ptxas: (C7510) {{.*}} are serialized
// NOTES: flags.c:[[#PRAGMA]]:1: warning: ptxas: (C7508) {{.*}}'setmaxnreg' ignored
// NOTES: flags.c:[[#PRAGMA]]:1: warning: second spills 124 bytes
// RUN: not env STATUS=3 %{cc} -mllvm -tawa-ptxas=%S/Inputs/ptxas.sh 2>&1 | FileCheck %s --check-prefix=FAILS
// FAILS: error: '{{.*}}ptxas.sh' failed (exit status 3)
// FAILS-NEXT: C7510

// RUN: cp %build/lib/libtawa.so %t.dir
// RUN: not %plain_cc -fpass-plugin=%t.dir/libtawa.so -c -o %t.o %s 2>&1 | FileCheck %s --check-prefix=ALONE
// ALONE: Tawa cannot load its front end

#pragma tawa kernel depth(2)
void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], float C[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += (float)A[i][k] * B[j][k];
#ifdef ERF
      sum = __builtin_erff(sum);
#endif
      C[i][j] = sum;
    }
}
