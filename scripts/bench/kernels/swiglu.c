// Y = SiLU(X Wg^T) * (X Wu^T).
#include <math.h>

#pragma tawa kernel
void swiglu(int M, int N, int K, const __bf16 X[M][K], const __bf16 Wg[N][K], const __bf16 Wu[N][K],
            __bf16 Y[M][N]) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float gate = 0, up = 0;
      for (int k = 0; k < K; k++) {
        gate += (float)X[i][k] * Wg[j][k];
        up += (float)X[i][k] * Wu[j][k];
      }
      Y[i][j] = gate / (1 + expf(-gate)) * up;
    }
}
