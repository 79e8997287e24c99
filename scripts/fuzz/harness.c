// Runs the libraries that are named, and prints each one's name once it has agreed with its loops.
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120, ALIGNMENT = 256 };

#define EACH_TYPE(X)                                                                                         \
  X(HALF, _Float16, (_Float16), (double))                                                                    \
  X(BFLOAT, __bf16, (__bf16)(float), (float))                                                                \
  X(FLOAT, float, (float), (double))                                                                         \
  X(DOUBLE, double, (double), (double))                                                                      \
  X(BYTE, signed char, (signed char), (double))                                                              \
  X(INT, int, (int), (double))                                                                               \
  X(E4M3, tawa_e4m3, tawa_to_e4m3, tawa_float)
#define SIZE(tag, Type, narrow, widen) [tag] = sizeof(Type),
#define SET(tag, Type, narrow, widen)                                                                        \
  if (type == (tag)) ((Type *)elements)[i] = narrow(value);
#define GET(tag, Type, narrow, widen)                                                                        \
  if (type == (tag)) return widen(((const Type *)elements)[i]);

static const size_t sizes[] = {EACH_TYPE(SIZE)};
static unsigned seed, trials;

static void set(ElementType type, void *elements, size_t i, int value) { EACH_TYPE(SET) }

static double get(ElementType type, const void *elements, size_t i) {
  EACH_TYPE(GET)
  abort();
}

static size_t skew_bytes(const Array *array) { return array->skew * sizes[array->type]; }
// No more than the elements take, so that the simulator sees an access past them.
static size_t all_bytes(const Array *array) {
  return (array->skew + array->count + !array->count) * sizes[array->type];
}

static char *host_memory(size_t bytes) {
  void *memory;
  if (posix_memalign(&memory, ALIGNMENT, bytes)) abort();
  return memset(memory, -1, bytes);
}

static void fill(const Array *array) {
  int span = array->most < array->least ? 1 : array->most - array->least + 1, *places = array->want;
  for (size_t i = 0; i < array->count; i++) {
    if (array->is_permutation) {
      size_t other = rand_r(&seed) % (i + 1);
      places[i] = places[other];
      places[other] = (int)i;
    } else {
      set(array->type, array->want, i, array->least + (rand_r(&seed) % span));
    }
  }
}

void prepare(Array *arrays, unsigned count, Home home) {
  trials++;
  for (Array *array = arrays; array < arrays + count; array++) {
    size_t bytes = all_bytes(array);
    char *want = host_memory(bytes), *got = home == ON_HOST ? host_memory(bytes) : tawa_alloc(bytes);
    array->want = want + skew_bytes(array);
    array->got = got + skew_bytes(array);
    array->home = home;
    fill(array);
    tawa_copy(got, want, bytes);
  }
}

static bool agree(const Array *array, double want, double got) {
  if (got == want || (isnan(got) && isnan(want))) return true;
  return isfinite(want) && fabs(got - want) <= (array->relative * fabs(want)) + array->absolute;
}

void compare(Array *arrays, unsigned count) {
  for (const Array *array = arrays; array < arrays + count; array++) {
    char *want = (char *)array->want - skew_bytes(array), *theirs = (char *)array->got - skew_bytes(array);
    char *got = host_memory(all_bytes(array));
    tawa_copy(got, theirs, all_bytes(array));
    for (size_t i = 0; i < all_bytes(array) / sizes[array->type]; i++) {
      double wanted = get(array->type, want, i), found = get(array->type, got, i);
      if (agree(array, wanted, found)) continue;
      fprintf(stderr, "in trial %u, element %td of %s is %g, but %g by the loops\n", trials,
              (ptrdiff_t)(i - array->skew), array->name, found, wanted);
      exit(EXIT_FAILURE);
    }
    free(want);
    free(got);
    (array->home == ON_HOST ? free : tawa_free)(theirs);
  }
}

int main(int count, char **paths) {
  for (int i = 1; i < count; i++) {
    alarm(PATIENCE_SECONDS);
    seed = trials = 0;
    void *library = dlopen(paths[i], RTLD_NOW);
    void (*run_trials)(void) = library ? dlsym(library, "run_trials") : NULL;
    if (!run_trials) {
      fprintf(stderr, "%s\n", dlerror());
      return EXIT_FAILURE;
    }
    run_trials();
    puts(paths[i]);
    fflush(stdout);
  }
  return EXIT_SUCCESS;
}
