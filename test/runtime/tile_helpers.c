// What the tile helpers mean, in each language, with no plugin.
// RUN: %plain_cc -std=c99 -pedantic -Wall -Wextra -Wshadow -Werror %s -o %t && %t
// RUN: %plain_cc -x c++ -Wall -Wextra -Wshadow -Wno-vla-cxx-extension -Werror %s -o %t && %t
// RUN: %plain_cc -DMISUSE -fsyntax-only -Xclang -verify=both,c -Xclang -verify-ignore-unexpected %s
// RUN: %plain_cc -x c++ -DMISUSE -fsyntax-only -Xclang -verify=both,cxx -Xclang -verify-ignore-unexpected %s
#include <assert.h>
#include <math.h>
#include <string.h>
#include <tawa.h>

static int evaluations;
static int once(int value) { return evaluations++, value; }

// The rows of a matrix may be longer than the part in use, and of a length known only now.
// NOLINTBEGIN(bugprone-suspicious-memory-comparison): copies keep every bit, and padding is +0
static void windows(int width) {
  float matrices[1][3][width], tile[1][2][3];
  for (int i = 0; i < 3 * width; i++) matrices[0][i / width][i % width] = (float)(i + 1);
  evaluations = 0;
  TAWA_LOAD(tile[once(0)], matrices[once(0)], once(3), once(3), once(2), once(1));
  assert(evaluations == 6);
  const float corner[2][3] = {{10, 11, 0}, {0, 0, 0}}, before[2][3] = {{0, 0, 0}, {0, 1, 2}};
  assert(!memcmp(tile, corner, sizeof corner));
  int i = -1, j = -1; // names that a careless macro would capture
  TAWA_LOAD_STRIDED(tile[0], &matrices[0][0][0], width, 3U, 3U, i, j);
  assert(!memcmp(tile, before, sizeof before));

  TAWA_FILL(tile[once(0)], once(-1));
  TAWA_STORE(matrices[once(0)], once(3), once(3), once(2), once(1), tile[once(0)]);
  TAWA_STORE_STRIDED(&matrices[once(0)][0][0], once(width), 3, 3, i, j, tile[0]);
  assert(evaluations == 16);
  const float stored[3][4] = {{-1, -1, 3, 4}, {5, 6, 7, 8}, {9, -1, -1, 12}};
  assert(!memcmp(matrices, stored, sizeof stored));
}
// NOLINTEND(bugprone-suspicious-memory-comparison)

static void products(void) {
  const signed char a[1][2] = {{100, 2}}, a_turned[2][1] = {{100}, {2}};
  const signed char b[2][3] = {{1, 2, 3}, {4, 5, 6}}, b_turned[3][2] = {{1, 4}, {2, 5}, {3, 6}};
  int sum[1][3] = {{1 << 30, 0, 0}}; // more bits than a float has
  // NOLINTBEGIN(bugprone-signed-char-misuse): these are numbers
  TAWA_DOT_NN(sum, a, b);
  TAWA_DOT_NT(sum, a, b_turned);
  TAWA_DOT_TN(sum, a_turned, b);
  TAWA_DOT_TT(sum, a_turned, b_turned);
  // NOLINTEND(bugprone-signed-char-misuse)
  assert(sum[0][0] == (1 << 30) + 4 * 108 && sum[0][1] == 4 * 210 && sum[0][2] == 4 * 312);
}

static void reductions(void) {
  const float tile[2][3] = {{1, -2, 3}, {-4, -5, -6}}, spoilt[1][3] = {{NAN, 2, NAN}};
  float rows[2] = {10, 20}, columns[3] = {0, 0, 0}, top[1] = {0};
  TAWA_ROW_SUM(rows, tile);
  TAWA_COLUMN_SUM(columns, tile);
  assert(rows[0] == 12 && rows[1] == 5 && columns[0] == -3 && columns[1] == -7 && columns[2] == -3);
  TAWA_FILL_VECTOR(rows, -INFINITY);
  TAWA_FILL_VECTOR(columns, -1);
  TAWA_ROW_MAX(rows, tile);
  TAWA_COLUMN_MAX(columns, tile);
  TAWA_ROW_MAX(top, spoilt);
  assert(rows[0] == 3 && rows[1] == -4 && columns[0] == 1 && columns[1] == -1 && columns[2] == 3 &&
         top[0] == 2);
}

static void eight_bits(void) {
  const float values[1][1] = {{17}};
  const tawa_e5m2 infinite[1][1] = {{{0x7c}}};
  tawa_e4m3 a[1][2];
  tawa_e5m2 b[1][2];
  float sum[1][1] = {{0}};
  TAWA_LOAD(a, values, 1, 1, 0, 0);
  TAWA_FILL(b, 3);
  TAWA_DOT_NT(sum, a, b);
  assert(sum[0][0] == 16 * 3);
  TAWA_LOAD(b, infinite, 1, 1, 0, 0);
  assert(b[0][0].bits == 0x7c && b[0][1].bits == 0);
}

int main(void) {
  windows(4);
  products();
  reductions();
  eight_bits();
  return 0;
}

#ifdef MISUSE
void misuse(float (*pointer)[4]) {
  float square[4][4], wide[4][8], vector[4];
  TAWA_DOT_NN(square, square, wide); // both-error {{the shapes of the factors and the sum do not match}}
  TAWA_COLUMN_SUM(vector, wide);     // both-error {{one element for each row or column}}
  TAWA_FILL(pointer, 0); // c-error {{tawa_needs_an_array_and_not_a_pointer}} cxx-error {{tawa_array_}}
}
#endif
