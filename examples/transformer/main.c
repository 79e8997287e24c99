// Captures a transformer block in one CUDA graph, replays it, and checks it against its own loops.
// Usage: transformer [tokens key_heads group hidden tokens_to_check replays]
#include "../example.h"
#include "block.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <time.h>

typedef struct Size {
  size_t rows, columns;
} Size;

static Size size_of(Shape shape, Array array) {
  size_t T = shape.tokens, keys = (size_t)shape.key_heads * HEAD, width = keys * shape.group;
  switch (array) {
  case ATTENTION_GAIN:
  case MLP_GAIN: return (Size){1, width};
  case W_QUERY:
  case W_ATTENDED: return (Size){width, width};
  case W_KEY:
  case W_VALUE: return (Size){keys, width};
  case W_GATE:
  case W_UP: return (Size){shape.hidden, width};
  case W_DOWN: return (Size){width, shape.hidden};
  case ROTATIONS: return (Size){T, HEAD};
  case KEYS:
  case VALUES: return (Size){T, keys};
  case GATED: return (Size){T, shape.hidden};
  default: return (Size){T, width};
  }
}

static size_t count_of(Size size) { return size.rows * size.columns; }

static void *make_rotations(Size size) {
  __bf16 (*rotations)[2][HEAD / 2] = allocate(size.rows, sizeof *rotations);
  for (size_t t = 0; t < size.rows; t++)
    for (int d = 0; d < HEAD / 2; d++) {
      float angle = t * powf(500000, -2.0F * d / HEAD);
      rotations[t][0][d] = cosf(angle), rotations[t][1][d] = sinf(angle);
    }
  return rotations;
}

// Random values are scaled so that each layer keeps a variance near one, and none is lost beside the
// residual.
static void *make_on_host(Array array, Size size) {
  if (array > INPUT) return allocate(count_of(size), sizeof(__bf16));
  if (array == ROTATIONS) return make_rotations(size);
  bool is_matrix = array != INPUT && array != ATTENTION_GAIN && array != MLP_GAIN;
  return random_bfloat(count_of(size), sqrtf(3.0F / (is_matrix ? size.columns : 1)));
}

static void require(cudaError_t error) {
  if (error) fail(cudaGetErrorString(error));
}

static cudaGraphExec_t capture_block(cudaStream_t stream, Shape shape, void *const device[ARRAYS]) {
  cudaGraph_t graph;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  block(shape, device);
  require(cudaStreamEndCapture(stream, &graph));

  size_t launches;
  require(cudaGraphGetNodes(graph, NULL, &launches));
  printf("The graph has %zu launches.\n", launches);
  cudaGraphExec_t instance;
  require(cudaGraphInstantiate(&instance, graph, 0));
  require(cudaGraphDestroy(graph));
  return instance;
}

static double seconds_for_replay(cudaGraphExec_t graph, cudaStream_t stream, int replays) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < replays; i++) require(cudaGraphLaunch(graph, stream));
  tawa_synchronize();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9) / replays;
}

// The largest distance between a row and the loops' row, over the length of the latter. NaN if either has
// one.
static double error_of(Size size, const __bf16 *want, const void *device) {
  __bf16 *got = allocate(count_of(size), sizeof *got);
  tawa_copy(got, device, count_of(size) * sizeof *got);
  double worst = 0;
  for (size_t row = 0; row < size.rows; row++) {
    double distance = 0, length = 0;
    for (size_t i = row * size.columns; i < (row + 1) * size.columns; i++) {
      distance = hypot(distance, (double)got[i] - want[i]);
      length = hypot(length, want[i]);
    }
    if (isnan(distance) || distance / length > worst) worst = distance / length;
  }
  free(got);
  return worst;
}

// No token depends on a later one, so the loops can check the first few of a sequence that is too long for
// them.
static void check(Shape first_tokens, void *const host[ARRAYS], void *const device[ARRAYS]) {
  static const double limit = 0x1p-6; // a few roundings to bf16
  static const char *const names[ARRAYS] = {[ATTENTION_NORMED] = "first norm",
                                            [QUERIES] = "queries",
                                            [KEYS] = "keys",
                                            [VALUES] = "values",
                                            [ATTENDED] = "attention",
                                            [RESIDUAL] = "residual",
                                            [MLP_NORMED] = "second norm",
                                            [GATED] = "SwiGLU",
                                            [OUTPUT] = "output"};
  plain_block(first_tokens, host);
  for (Array array = INPUT + 1; array < ARRAYS; array++) {
    double error = error_of(size_of(first_tokens, array), host[array], device[array]);
    printf("  %-12s error %.1e\n", names[array], error);
    if (!(error <= limit)) fail("the graph disagrees with the loops");
  }
  printf("The graph agrees with the loops on %d tokens.\n", first_tokens.tokens);
}

int main(int argc, char **argv) {
  Shape shape = {size_argument(argc, argv, 1, 150), size_argument(argc, argv, 2, 2),
                 size_argument(argc, argv, 3, 2), size_argument(argc, argv, 4, 328)};
  Shape checked = shape;
  checked.tokens = size_argument(argc, argv, 5, shape.tokens);
  int replays = size_argument(argc, argv, 6, 1);
  if (checked.tokens > shape.tokens) fail("there are not so many tokens to check");
  if (shape.key_heads > INT_MAX / HEAD / shape.group) fail("the width must fit in an int");

  cudaStream_t stream;
  require(cudaStreamCreate(&stream));
  tawa_set_stream(stream);
  void *host[ARRAYS], *device[ARRAYS];
  for (Array array = 0; array < ARRAYS; array++)
    device[array] = tawa_alloc(count_of(size_of(shape, array)) * sizeof(__bf16));

  // A graph holds addresses, so the values may come after it.
  cudaGraphExec_t graph = capture_block(stream, shape, device);
  for (Array array = 0; array < ARRAYS; array++) {
    Size size = size_of(shape, array);
    host[array] = make_on_host(array, size);
    if (array <= INPUT) tawa_copy(device[array], host[array], count_of(size) * sizeof(__bf16));
  }

  seconds_for_replay(graph, stream, 1); // the first one uploads the graph
  printf("A replay takes %.3f ms.\n", seconds_for_replay(graph, stream, replays) * 1e3);
  check(checked, host, device);

  require(cudaGraphExecDestroy(graph));
  for (Array array = 0; array < ARRAYS; array++) tawa_free(device[array]), free(host[array]);
  require(cudaStreamDestroy(stream));
}
