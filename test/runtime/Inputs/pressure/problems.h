// Operands for the kernels, and checks of their results. A check that fails ends the program.
#ifndef PRESSURE_PROBLEMS_H
#define PRESSURE_PROBLEMS_H

#include <stdbool.h>
#include <stddef.h>

#define EXPECT(holds) ((holds) ? (void)0 : give_up(__FILE__, __LINE__, #holds))
_Noreturn void give_up(const char *file, int line, const char *condition);

typedef struct Matrix {
  int rows, columns;
  _Float16 *host;
  void *argument; // for a kernel: device memory, or `host` itself
} Matrix;

typedef enum Place { ON_DEVICE, ON_HOST } Place;
// Sums of whole numbers are exact. Those of fractions show a change in their order.
typedef enum Values { WHOLE, FRACTIONS, SPOILT } Values;

Matrix matrix_create(int rows, int columns, Place place);
void matrix_destroy(Matrix m);
size_t matrix_bytes(Matrix m);
// Each filling has other values.
void matrix_fill(Matrix m, Values values);
void matrix_fetch(Matrix m);
bool matrix_is_spoilt(Matrix m);

typedef struct Shape {
  int M, N, K;
} Shape;

// C = A B^T, or attention over heads of N rows, where A is the queries and B the keys and the values.
typedef struct Problem {
  Matrix A, B, C;
  int length; // of a head; zero for a product
  Values values;
} Problem;

// Bit 0, 1 and 2 of `on_host` place A, B and C. C starts spoilt.
Problem product_create(Shape shape, Values values, unsigned on_host);
Problem attention_create(int heads, int length);
void problem_destroy(Problem p);
void problem_start(Problem p);
// Fetches C, and checks some of its rows, the first and the last among them.
void problem_check(Problem p);

// A product of square B, wrapped back into A, `rounds` times with no wait between.
void chain_start(Problem p, int rounds);
void chain_check(Problem p, int rounds);

#endif
