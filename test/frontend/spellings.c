// Every way to write the pragma marks the same function, with the user's names and lines.
// DEFINE: %{extract} = -S -emit-llvm -Xclang -disable-llvm-passes -o - | %tawa_opt -passes=tawa-extract -S \
// DEFINE:   | FileCheck %s --implicit-check-not=@plain
// RUN: %tawa_cc %s %{extract}
// RUN: %tawa_cc -O3 -g %s %{extract}
// RUN: sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' %s > %t.c
// RUN: %tawa_cc %t.c %{extract}
// RUN: %tawa_cc -E %s | FileCheck %s --check-prefix=KEPT

// KEPT: {{^}}#pragma tawa kernel depth(4)
#pragma tawa kernel depth(4)
void declared(float *x); // NOLINT(readability-inconsistent-declaration-parameter-name): what is tested
void plain(void) {}
// CHECK: define {{.*}} @declared(ptr noundef %out) #[[DECLARED:[0-9]+]]
// CHECK: %total = alloca float
void declared(float *out) {
  float total = 1;
  *out = total;
}

#define ROWS (2 * 64)
enum { STAGES = 3 };
static const int groups = 2;
// clang-format off: the spacing is what is tested
// CHECK: define {{.*}} @continued() #[[CONTINUED:[0-9]+]]
  #  pragma   tawa kernel tile(ROWS, 1 << 7, 0x40u), \
  depth(STAGES + 1) /* why */ consumers(groups)
void continued(void) {}
// clang-format on

#define KERNEL(name) _Pragma("tawa kernel persistent(0)") void name(int n, float *x)
#define PIPELINE _Pragma("tawa pipeline depth(5) mma_depth(2)")
// CHECK: define {{.*}} @from_macro({{.*}}) #[[MACRO:[0-9]+]]
// CHECK: br {{.*}} !llvm.loop ![[INNER:[0-9]+]]
// CHECK: br {{.*}} !llvm.loop ![[OUTER:[0-9]+]]
KERNEL(from_macro) {
#pragma tawa grid
  for (int i = 0; i < n; i++) PIPELINE for (int j = 0; j < n; j++) x[i] += 1;
}

// CHECK-DAG: #[[DECLARED]] = { "tawa-kernel"="depth ( 4 )" "tawa-name"="declared" "tawa-pragma"="11:1:{{.*}}.c" }
// CHECK-DAG: #[[CONTINUED]] = { "tawa-kernel"="tile ( ( 2 * 64 ) , 1 << 7 , 0x40u ) , depth ( 3 + 1 ) consumers ( 2 )"
// CHECK-DAG: #[[MACRO]] = { "tawa-kernel"="persistent ( 0 )"
// CHECK-DAG: ![[INNER]] = distinct !{![[INNER]], {{.*}}, ![[PIPELINE:[0-9]+]]}
// CHECK-DAG: ![[PIPELINE]] = !{!"tawa.pipeline", i32 5, i32 2}
// CHECK-DAG: ![[OUTER]] = distinct !{![[OUTER]], {{.*}}, ![[GRID:[0-9]+]]}
// CHECK-DAG: ![[GRID]] = !{!"tawa.grid"}
