// Presses the runtime in one way: `pressure TRIAL` at sizes for the simulator, or `pressure TRIAL large`.
// It prints each error that the runtime gives, and ends with "passed" unless something is wrong.
#include "kernels.h"
#include "problems.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tawa.h>

enum { MOST_THREADS = 16, MOST_BLOCKS = 256, SMALLEST_BLOCK = 1024, END_ROWS = 128 };

static const struct Sizes {
  int threads, rounds, repeats, heads, length, tall_rows;
  Shape plain, deep, square; // the second has few tiles, so its sum is split and it takes a workspace
  size_t largest_block;
} small = {4, 2, 2, 1, 72, 2 * END_ROWS, {70, 40, 72}, {8, 32, 128}, {40, 32, 32}, 1 << 20},
  large = {MOST_THREADS,
           100,
           1000,
           8,
           2048,
           (1 << 24) + (1 << 20),
           {2000, 2056, 2048},
           {64, 1024, 8192},
           {2048, 512, 512},
           (size_t)1 << 37},
  *size;

static _Thread_local int errors;

static void note_error(const char *message) {
  printf("error: %s\n", message);
  errors++;
}

// Whether the call was taken. Then its result is right, and otherwise its output is as it was.
static bool attempt(Problem p) {
  int before = errors;
  problem_start(p);
  bool is_taken = errors == before;
  if (is_taken) problem_check(p);
  EXPECT(is_taken || matrix_is_spoilt(p.C));
  return is_taken;
}

static bool attempt_once(Problem p) {
  bool is_taken = attempt(p);
  problem_destroy(p);
  return is_taken;
}

static cudaStream_t use_new_stream(void) {
  cudaStream_t stream;
  EXPECT(!cudaStreamCreate(&stream));
  tawa_set_stream(stream);
  return stream;
}

static pthread_t start_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  EXPECT(!pthread_create(&thread, NULL, body, argument));
  return thread;
}

static void *make_first_calls(void *barrier) {
  pthread_barrier_wait(barrier);
  use_new_stream();
  Problem problems[] = {product_create(size->deep, WHOLE, 0), attention_create(1, size->length)};
  for (int i = 0; i < 2; i++) {
    pthread_barrier_wait(barrier);
    EXPECT(attempt_once(problems[i]));
  }
  return NULL;
}

static void try_threads(void) {
  pthread_barrier_t barrier;
  pthread_t threads[MOST_THREADS];
  int count = size->threads;
  EXPECT(!pthread_barrier_init(&barrier, NULL, count));
  for (int i = 0; i < count; i++) threads[i] = start_thread(make_first_calls, &barrier);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void try_capture(void) {
  cudaStream_t stream = use_new_stream();
  Problem chain = product_create(size->square, WHOLE, 0);
  Problem others[] = {product_create(size->deep, WHOLE, 0), attention_create(1, size->length)};
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  chain_start(chain, 2), problem_start(others[0]), problem_start(others[1]);
  EXPECT(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&instance, graph, 0));
  EXPECT(!cudaGraphDestroy(graph) && matrix_is_spoilt(others[0].C));
  for (int replay = 0; replay < 2; replay++) {
    stream = use_new_stream();
    matrix_fill(chain.A, WHOLE), matrix_fill(others[0].A, WHOLE), matrix_fill(others[1].B, FRACTIONS);
    EXPECT(!cudaGraphLaunch(instance, stream));
    chain_check(chain, 2), problem_check(others[0]), problem_check(others[1]);
  }
  EXPECT(!cudaGraphExecDestroy(instance));
  problem_destroy(chain), problem_destroy(others[0]), problem_destroy(others[1]);
}

static void try_chain(void) {
  use_new_stream();
  Problem chain = product_create(size->square, WHOLE, 0);
  chain_start(chain, size->rounds);
  chain_check(chain, size->rounds);
  problem_destroy(chain);
}

static void try_mixed(void) {
  for (unsigned on_host = 0; on_host < 8; on_host++)
    EXPECT(attempt_once(product_create(size->square, WHOLE, on_host)));
}

static void *multiply_from_host(void *unused) {
  use_new_stream();
  EXPECT(attempt_once(product_create(size->deep, WHOLE, 1)));
  return unused;
}

// Another thread allocates, copies, waits and frees in the middle of a capture.
static void try_bystander(void) {
  cudaStream_t stream = use_new_stream();
  Problem p = product_create(size->square, WHOLE, 0);
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  pthread_join(start_thread(multiply_from_host, NULL), NULL);
  problem_start(p);
  EXPECT(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&instance, graph, 0));
  EXPECT(!cudaGraphLaunch(instance, stream));
  problem_check(p);
  EXPECT(!cudaGraphDestroy(graph) && !cudaGraphExecDestroy(instance));
  problem_destroy(p);
}

// For a machine on which no kernel runs.
static void try_refusal(void) { EXPECT(!attempt_once(product_create(size->square, WHOLE, 7))); }

static void *multiply_afresh(void *unused) {
  EXPECT(attempt_once(product_create(size->deep, WHOLE, 0)));
  return unused;
}

static void try_contexts(void) {
  Problem first = product_create(size->deep, WHOLE, 0);
  for (int turn = 0; turn < 2; turn++) {
    CUcontext context;
    EXPECT(!cuCtxCreate(&context, NULL, 0, 0));
    multiply_afresh(NULL);
    Problem stranger = product_create(size->deep, WHOLE, 0);
    attempt((Problem){first.A, stranger.B, stranger.C, 0, WHOLE}); // the driver says whether it can reach A
    problem_destroy(stranger);
    EXPECT(!cuCtxDestroy(context));
  }
  EXPECT(attempt_once(first));
}

// The thread that follows has no context.
static void try_reset(void) {
  multiply_afresh(NULL);
  EXPECT(!cudaSetDevice(0) && !cudaDeviceReset());
  pthread_join(start_thread(multiply_afresh, NULL), NULL);
}

static void *follow_pointers(void *problem) {
  printf("with no context: %s\n", attempt(*(Problem *)problem) ? "right" : "refused");
  return NULL;
}

static void try_devices(void) {
  int count;
  EXPECT(!cudaGetDeviceCount(&count) && !cudaSetDevice(0));
  Problem first = product_create(size->deep, WHOLE, 0);
  for (int gpu = 0; gpu < count; gpu++) {
    EXPECT(!cudaSetDevice(gpu));
    Problem p = product_create(size->deep, WHOLE, 0);
    EXPECT(!gpu || !attempt((Problem){first.A, p.B, p.C, 0, WHOLE}));
    printf("GPU %d: %s\n", gpu, attempt(p) ? "right" : "refused");
    matrix_fill(p.C, SPOILT);
    pthread_join(start_thread(follow_pointers, &p), NULL);
    problem_destroy(p);
  }
  problem_destroy(first);
}

static void ignore_error(const char *message) { (void)message; }

static void try_memory(void) {
  Problem staged = product_create(size->plain, WHOLE, 7);
  Problem on_device[] = {product_create(size->deep, WHOLE, 0), attention_create(1, size->length)};
  void *blocks[MOST_BLOCKS];
  int count = 0;
  tawa_set_error_handler(ignore_error);
  for (size_t bytes = size->largest_block; bytes >= SMALLEST_BLOCK; bytes /= 2)
    while ((blocks[count] = tawa_alloc(bytes))) EXPECT(++count < MOST_BLOCKS);
  tawa_set_error_handler(note_error);
  EXPECT(!tawa_alloc(SMALLEST_BLOCK) && !attempt(staged));
  attempt(on_device[0]), attempt(on_device[1]); // the driver may have kept room for them
  while (count) tawa_free(blocks[--count]);
  EXPECT(attempt_once(staged) && attempt_once(on_device[0]) && attempt_once(on_device[1]));
}

static _Atomic bool is_contest_over;

static void *compete(void *start) {
  use_new_stream();
  Problem p = product_create(size->square, WHOLE, 0);
  long calls = 0;
  pthread_barrier_wait(start);
  do {
    for (int i = 0; i < size->rounds; i++, calls++) problem_start(p);
    EXPECT(tawa_synchronize());
  } while (!is_contest_over && size == &large); // in the simulator it would starve the other thread
  problem_check(p), problem_destroy(p);
  printf("the competing stream ran %ld products\n", calls);
  return NULL;
}

static void repeat(Problem p, const char *name) {
  Matrix first = matrix_create(p.C.rows, p.C.columns, ON_HOST);
  Matrix spoilt = matrix_create(p.C.rows, p.C.columns, ON_DEVICE);
  matrix_fill(spoilt, SPOILT);
  EXPECT(attempt(p));
  memcpy(first.host, p.C.host, matrix_bytes(first));
  for (int i = 0; i < size->repeats; i++) {
    EXPECT(tawa_copy(p.C.argument, spoilt.argument, matrix_bytes(spoilt)));
    problem_start(p);
    matrix_fetch(p.C);
    EXPECT(memcmp((void *)first.host, (void *)p.C.host, matrix_bytes(first)) == 0);
  }
  printf("%d repeats of %s are bit-identical\n", size->repeats, name);
  matrix_destroy(first), matrix_destroy(spoilt), problem_destroy(p);
}

static void try_repeats(void) {
  pthread_barrier_t start;
  EXPECT(!pthread_barrier_init(&start, NULL, 2));
  pthread_t rival = start_thread(compete, &start);
  use_new_stream();
  pthread_barrier_wait(&start);
  repeat(product_create(size->plain, FRACTIONS, 0), "a product");
  repeat(product_create(size->deep, FRACTIONS, 0), "a deep product");
  repeat(attention_create(size->heads, size->length), "attention");
  is_contest_over = true;
  pthread_join(rival, NULL);
}

// Rows of an array that is on the device alone.
static Matrix rows_at(_Float16 *array, size_t row, int columns) {
  Matrix m = matrix_create(END_ROWS, columns, ON_HOST);
  m.argument = array + row * columns;
  return m;
}

// Only the ends have values, since no row of an output depends on the other end.
static void check_ends(_Float16 *const arrays[3], int rows, int columns, bool attends) {
  Problem ends[2];
  for (int i = 0; i < 2; i++) {
    size_t row = i ? rows - END_ROWS : 0;
    Problem *p = &ends[i];
    *p = (Problem){rows_at(arrays[0], row, columns), rows_at(arrays[1], attends ? row : 0, columns),
                   rows_at(arrays[2], row, columns), attends ? END_ROWS : 0, attends ? FRACTIONS : WHOLE};
    if (!attends) p->B.rows = columns;
    matrix_fill(p->A, p->values), matrix_fill(p->B, p->values), matrix_fill(p->C, SPOILT);
  }
  Problem whole = ends[0];
  whole.A.rows = whole.C.rows = rows;
  attends ? problem_start(whole) : chain_start(whole, 1);
  for (Problem *p = ends; p < ends + 2; p++) {
    matrix_fetch(p->B);
    problem_check(*p);
    if (!attends) chain_check(*p, 1);
    free(p->A.host), free(p->B.host), free(p->C.host);
  }
  printf("%s of %zu elements is right at both ends\n", attends ? "attention" : "a product, then a map,",
         (size_t)rows * columns);
}

static void try_ends(void) {
  enum { WIDTH = 2 * HEAD };
  _Float16 *arrays[3];
  for (int i = 0; i < 3; i++) EXPECT(arrays[i] = tawa_alloc(sizeof *arrays[i] * size->tall_rows * WIDTH));
  check_ends(arrays, size->tall_rows, WIDTH, false);
  check_ends(arrays, size->tall_rows, WIDTH - 1, false); // too ragged for TMA
  check_ends(arrays, size->tall_rows * (WIDTH / HEAD), HEAD, true);
  for (int i = 0; i < 3; i++) tawa_free(arrays[i]);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
    bool meets_errors;
  } trials[] = {
      {"threads", try_threads, false}, {"capture", try_capture, false},  {"chain", try_chain, false},
      {"mixed", try_mixed, false},     {"repeats", try_repeats, false},  {"ends", try_ends, false},
      {"reset", try_reset, false},     {"contexts", try_contexts, true}, {"devices", try_devices, true},
      {"memory", try_memory, true},    {"refusal", try_refusal, true},   {"bystander", try_bystander, false}};
  EXPECT(argc == 2 || (argc == 3 && strcmp(argv[2], "large") == 0));
  size = argc == 3 ? &large : &small;
  for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
    if (strcmp(argv[1], trials[i].name) != 0) continue;
    if (trials[i].meets_errors) tawa_set_error_handler(note_error);
    trials[i].run();
    printf("%s passed\n", argv[1]);
    return 0;
  }
  printf("there is no trial '%s'\n", argv[1]);
  return 2;
}
