void ragged_norms(int n, const float *x, float *y);

int main(void) {
  enum { N = 40 };
  float x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = (float)(i % 7 + 1);
  ragged_norms(N, x, y);
}
