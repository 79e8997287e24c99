// Stores through an index whose result would depend on the order of the iterations.
// RUN: not %tawa_cc -fno-caret-diagnostics -ferror-limit=0 -c %s -o /dev/null 2>&1 | FileCheck %s
#define FOR(i, n) for (int(i) = 0; (i) < (n); (i)++)

#pragma tawa kernel
void unpromised(int n, const int *to, float *y) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' goes through a loaded index{{.*}} add distinct(y) to the pragma
  FOR(i, n) y[to[i]] = (float)i;
}

// The loaded length does not make a range of the row.
#pragma tawa kernel
void ragged_rows(int n, int D, const int *to, const int *length, float y[][D]) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' goes through a loaded index
  FOR(i, n) FOR(d, length[i]) y[to[i]][d] = (float)i;
}

// C lets a flat index run on into the next sequence.
#pragma tawa kernel
void flat_cache(long B, long T, const int *at, const float *x, float *cache) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'cache' goes through a loaded index
  FOR(b, B)(&cache[b * T])[at[b]] = x[b];
}

#pragma tawa kernel
void one_row(int B, int T, const int *at, const float *x, float cache[B][T]) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'cache' goes through a loaded index
  FOR(b, B) cache[0][b * T + at[b]] = x[b];
}

#pragma tawa kernel
void shared_rows(int B, int T, const int *at, const float *x, float cache[B][T]) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'cache' goes through a loaded index
  FOR(b, B) cache[b / 2][at[b]] = x[b];
}

// CHECK: :[[@LINE+1]]:{{.*}} error: distinct(to) needs a pointer parameter that 'index_named' writes through
#pragma tawa kernel distinct(to)
void index_named(int n, const int *to, float *y) { FOR(i, n) y[to[i]] = (float)i; }

#pragma tawa kernel distinct(y)
void copy_within(int n, const int *to, const int *from, float *y) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this reads an element of 'y' that an earlier iteration may have written
  FOR(i, n) y[to[i]] = y[from[i]];
}

#pragma tawa kernel distinct(y)
void last_wins(int n, int m, const int *to, const int *wants, int *y) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' is in a loop that its index does not depend on
  FOR(i, n) FOR(j, m) if (wants[i * m + j]) y[to[i]] = j;
}

#pragma tawa kernel distinct(y)
void two_sizes(int n, const int *to, int *y) {
  FOR(i, n) {
    // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' may be replaced by a later one
    y[to[i]] = i;
    *(char *)&y[to[i]] = 0;
  }
}

#pragma tawa kernel
void ranks(int n, const int *key, int *count, int *rank) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this reads 'count' while other iterations may be updating it
  FOR(i, n) rank[i] = count[key[i]]++;
}

#pragma tawa kernel
void saturating(int n, const int *key, int *count) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'count' goes through a loaded index
  FOR(i, n) count[key[i]] += count[key[i]] < 9;
}

// Where a and b are one, the second store undoes the first.
#pragma tawa kernel
void stale(int n, const int *a, const int *b, int *y) {
  FOR(i, n) {
    int old = y[b[i]];
    y[a[i]] += 1;
    // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' goes through a loaded index
    y[b[i]] = old + 1;
  }
}

#pragma tawa kernel
void reset(int n, const int *key, const int *keeps, int *y) {
  FOR(i, n) {
    int old = y[key[i]];
    // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' goes through a loaded index
    y[key[i]] = (keeps[i] ? old : 0) + 1;
  }
}

#pragma tawa kernel
void cleared_late(int n, const int *key, int *y) {
  FOR(i, n) {
    // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' is no sum or extremum
    y[i] = 0;
    y[key[i]]++;
  }
}

#pragma tawa kernel
void mixed(int n, const int *a, const int *b, int *y) {
  FOR(i, n) {
    // CHECK: :[[@LINE+1]]:{{.*}} error: this store to 'y' is one of several updates through an index
    y[a[i]] += 1;
    if (i > y[b[i]]) y[b[i]] = i;
  }
}

#pragma tawa kernel
void before_and_after(int n, const int *key, int *y, int *change) {
  int before[64];
  FOR(v, 64) before[v] = y[v];
  FOR(i, n) y[key[i]]++;
  // CHECK: :[[@LINE+1]]:{{.*}} error: this reads elements of 'y' that the kernel overwrites at another point
  FOR(v, 64) change[v] = y[v] - before[v];
}

#pragma tawa kernel
void local_rows(int B, int n, const int x[B][n], int *y) {
  FOR(b, B) {
    int count[16] = {0};
    FOR(i, n) count[x[b][i]]++;
    // CHECK: :[[@LINE+1]]:{{.*}} error: this reads a local array that each iteration fills anew
    y[b] = count[3];
  }
}

#pragma tawa kernel
void narrow(int n, const int *key, short *count) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: the GPU cannot update the 16-bit elements of 'count'
  FOR(i, n) count[key[i]]++;
}

#pragma tawa kernel deterministic
void unordered(int n, const int *key, const float *x, float *y) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: the terms of this sum reach 'y' through an index in no fixed order
  FOR(i, n) y[key[i]] += x[i];
}

#pragma tawa kernel
void rounded(int n, const int *key, const float *x, _Float16 *y) {
  // CHECK: :[[@LINE+1]]:{{.*}} warning: this sum through an index is rounded to 16 bits at each term
  FOR(i, n) y[key[i]] += x[i];
}
