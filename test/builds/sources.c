// A source with a BOM, CRLF, a continued pragma and non-ASCII names, at an awkward path, goes through the
// real ptxas with its lines. Names and places come back as they were written.
// DEFINE: %{source} = '%t/my "new" größe/核 (1).c'
// clang-format off: the long lines are commands, and the continued one is what is tested
// RUN: rm -rf %t && mkdir -p '%t/my "new" größe' && sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' %s > %{source}
// RUN: env TMPDIR='%t/my "new" größe' %tawa_cc -g %{source} %tawa_link -o %t/program
// RUN: not --crash %simulate %t/program 2>&1 | FileCheck %s

// CHECK: tawa: сдвиг ran on the simulator and agrees
// CHECK: tawa: error: {{.*}}my "new" größe/核 (1).c:[[@LINE+1]]:1: сдвиг: '出力' is null
#pragma tawa kernel \
  distinct(出力)
void сдвиг(int größe, const int *πού, float *出力) {
  for (int ι = 0; ι < größe; ι++) 出力[πού[ι]] = (float)ι; // NOLINT(clang-analyzer-core.NullDereference)
}
// clang-format on

int main(void) {
  сдвиг(2, (int[]){1, 0}, (float[2]){0});
  сдвиг(2, (int[]){1, 0}, 0);
}
