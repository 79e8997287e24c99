// What the CUDA examples share: arrays on the GPU where there is one, and a comparison with CPU loops.
#ifndef CUDA_EXAMPLE_H
#define CUDA_EXAMPLE_H

#include <cuda_fp16.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

inline void require(bool holds, const char *why) {
  if (holds) return;
  std::fprintf(stderr, "error: %s\n", why);
  std::exit(2);
}

inline void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// The command line's index-th argument, or the fallback if it has fewer.
inline int size_argument(int argc, char **argv, int index, int fallback) {
  if (index >= argc) return fallback;
  char *end = nullptr;
  long size = std::strtol(argv[index], &end, 10);
  require(!*end && size >= 1 && size <= INT_MAX, "a size must be a positive int");
  return static_cast<int>(size);
}

// The simulator and the CPU take host memory, and need no CUDA stream.
inline bool on_gpu() {
  const char *setting = std::getenv("TAWA_DEVICE");
  std::string device = setting ? setting : "";
  int count = 0;
  return device != "sim" && device != "cpu" && cudaGetDeviceCount(&count) == cudaSuccess && count;
}

struct Matrix {
  std::vector<__half> host;
  __half *data; // for the kernel

  // Uniform in [-1, 1), and the same in every run.
  Matrix(size_t rows, size_t columns) : host(rows * columns), data(host.data()) {
    static std::minstd_rand random;
    for (__half &x : host) x = std::uniform_real_distribution<float>(-1, 1)(random);
    if (!on_gpu()) return;
    check(cudaMalloc(&data, bytes()));
    check(cudaMemcpy(data, host.data(), bytes(), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }
  Matrix(const Matrix &) = delete;
  ~Matrix() {
    if (data != host.data()) cudaFree(data);
  }

  size_t bytes() const { return host.size() * sizeof(__half); }
  void fetch() {
    if (data != host.data()) check(cudaMemcpy(host.data(), data, bytes(), cudaMemcpyDeviceToHost));
  }
};

// Calls launch(stream). On a GPU, that is captured in a graph, which is then run.
template <typename Launch> void run(Launch launch) {
  if (!on_gpu()) return launch(nullptr);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamCreate(&stream));
  const char *checks = std::getenv("TAWA_CHECK"); // which waits, and so cannot be captured
  bool captures = !checks || *checks != '1';
  if (captures) check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  check(cudaGetLastError());
  if (captures) {
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&runnable, graph));
    check(cudaGraphLaunch(runnable, stream));
  }
  check(cudaStreamSynchronize(stream));
}

// Compares C with term(i, j, k) summed over k, in at most 64 rows that include the first and the last.
// Returns the exit status.
template <typename Term> int compare(Matrix &C, int M, int N, int K, Term term) {
  C.fetch();
  int rows = std::min(M, 64), wrong = 0;
  for (int row = 0; row < rows; row++)
    for (int i = rows > 1 ? row * (M - 1LL) / (rows - 1) : 0, j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < K; k++) sum += term(i, j, k);
      float got = C.host[static_cast<size_t>(i) * N + j];
      wrong += !(std::fabs(got - sum) <= 0x1p-9 * std::max(std::fabs(sum), std::sqrt(K) / 3));
    }
  if (wrong)
    std::printf("C is WRONG in %d of %d x %d values\n", wrong, rows, N);
  else
    std::printf("C agrees with the CPU's loops in %d of its %d rows\n", rows, M);
  return wrong != 0;
}

#endif
