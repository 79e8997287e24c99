// The kernels that the program presses: a product, attention, and thread code.
#ifndef PRESSURE_KERNELS_H
#define PRESSURE_KERNELS_H

enum { HEAD = 64 };

void gemm(int M, int N, int K, const _Float16 A[M][K], const _Float16 B[N][K], _Float16 C[M][N]);
// Causal.
void attention(int H, int L, const _Float16 Q[H][L][HEAD], const _Float16 K[H][L][HEAD],
               const _Float16 V[H][L][HEAD], _Float16 O[H][L][HEAD]);
// Y = X modulo 3, less 1, for whole numbers. So a chain of products stays small and exact.
void wrap(int M, int N, const _Float16 X[M][N], _Float16 Y[M][N]);

#endif
