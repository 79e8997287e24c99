#include "runtime/sim/graph.h"

#include "runtime/sim/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct CapturedLaunch {
  LaunchConfig config;
  DriverFunction *function;
  void **parameters;
} CapturedLaunch;

struct DriverUserObject {
  void *data;
  void (*destroy)(void *data);
};

struct DriverGraph {
  Arena *arena;
  LIST(CapturedLaunch) launches;
  LIST(DriverUserObject *) objects;
  unsigned references; // atomic

  // While it is being captured.
  DriverGraph *next;
  DriverStream *stream;
  uint64_t id;
  CaptureMode mode;
  pthread_t thread;
  const char *broken_by;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static DriverGraph *captures;
static _Thread_local CaptureMode thread_mode;

static DriverResult unlock(DriverResult result) {
  pthread_mutex_unlock(&lock);
  return result;
}

// Takes the lock. The link holds null if the stream is not being captured.
static DriverGraph **lock_capture(const DriverStream *stream) {
  pthread_mutex_lock(&lock);
  DriverGraph **link = &captures;
  while (*link && (*link)->stream != stream) link = &(*link)->next;
  return link;
}

static DriverResult check_unbroken(const DriverGraph *graph) {
  if (!graph->broken_by) return DRIVER_SUCCESS;
  return sim_error(DRIVER_INVALID_VALUE, "the capture was broken by an attempt to %s", graph->broken_by);
}

DriverResult capture_begin(DriverStream *stream, CaptureMode mode) {
  static uint64_t last_id;
  if (!stream) return sim_error(DRIVER_INVALID_VALUE, "the default stream cannot be captured");
  DriverGraph **link = lock_capture(stream);
  if (*link) return unlock(sim_error(DRIVER_INVALID_VALUE, "the stream is being captured already"));
  Arena *arena = arena_create();
  *link = ARENA_NEW(arena, DriverGraph, 1);
  **link = (DriverGraph){arena,           .references = 1, .stream = stream,
                         .id = ++last_id, .mode = mode,    .thread = pthread_self()};
  return unlock(DRIVER_SUCCESS);
}

DriverResult capture_end(DriverStream *stream, DriverGraph **graph) {
  DriverGraph **link = lock_capture(stream), *captured = *link;
  *graph = NULL;
  if (!captured) return unlock(sim_error(DRIVER_INVALID_VALUE, "the stream is not being captured"));
  *link = captured->next;
  DriverResult result = unlock(check_unbroken(captured));
  if (result)
    graph_drop_reference(captured);
  else
    *graph = captured;
  return result;
}

static void *copy_into(Arena *arena, const void *from, size_t bytes) {
  return bytes ? memcpy(arena_alloc(arena, bytes, 1), from, bytes) : NULL;
}

bool capture_launch(const LaunchConfig *config, DriverFunction *function, const Program *program,
                    void **parameters, DriverResult *result) {
  DriverGraph *graph = *lock_capture(config->stream);
  if (graph) {
    Arena *arena = graph->arena;
    CapturedLaunch launch = {*config, function, ARENA_NEW(arena, void *, program->parameters.count)};
    launch.config.attributes =
        copy_into(arena, config->attributes, config->attribute_count * sizeof *config->attributes);
    LIST_EACH (parameter, program->parameters)
      launch.parameters[at_parameter] = copy_into(arena, parameters[at_parameter], parameter.bytes);
    LIST_PUSH(arena, graph->launches, launch);
    *result = check_unbroken(graph);
  }
  pthread_mutex_unlock(&lock);
  return graph;
}

DriverResult capture_forbids(DriverStream *stream, const char *action) {
  DriverGraph *graph = *lock_capture(stream);
  if (!graph) return unlock(DRIVER_SUCCESS);
  if (!graph->broken_by) graph->broken_by = action;
  return unlock(sim_error(DRIVER_INVALID_VALUE, "a stream that is being captured cannot %s", action));
}

static bool binds_this_thread(const DriverGraph *capture) {
  if (thread_mode == CAPTURE_RELAXED || capture->mode == CAPTURE_RELAXED) return false;
  return pthread_equal(capture->thread, pthread_self()) ||
         (thread_mode == CAPTURE_GLOBAL && capture->mode == CAPTURE_GLOBAL);
}

DriverResult capture_forbids_unsafe(const char *action) {
  DriverResult result = DRIVER_SUCCESS;
  pthread_mutex_lock(&lock);
  for (DriverGraph *graph = captures; graph; graph = graph->next) {
    if (!binds_this_thread(graph)) continue;
    if (!graph->broken_by) graph->broken_by = action;
    result = sim_error(DRIVER_INVALID_VALUE, "the mode of a capture forbids this thread to %s", action);
  }
  return unlock(result);
}

DriverResult exchange_capture_mode(CaptureMode *mode) {
  CaptureMode before = thread_mode;
  thread_mode = *mode;
  *mode = before;
  return DRIVER_SUCCESS;
}

size_t graph_launch_count(const DriverGraph *graph) { return graph->launches.count; }

DriverResult graph_replay(const DriverGraph *graph, const Driver *driver, DriverStream *stream) {
  DriverResult result = capture_forbids(stream, "launch a graph");
  LIST_EACH (launch, graph->launches) {
    launch.config.stream = stream;
    if (!result) result = driver->launch(&launch.config, launch.function, launch.parameters, NULL);
  }
  return result;
}

void graph_add_reference(DriverGraph *graph) { __atomic_add_fetch(&graph->references, 1, __ATOMIC_RELAXED); }

void graph_drop_reference(DriverGraph *graph) {
  if (__atomic_sub_fetch(&graph->references, 1, __ATOMIC_ACQ_REL)) return;
  LIST_EACH (object, graph->objects) {
    object->destroy(object->data);
    free(object);
  }
  arena_destroy(graph->arena);
}

// NOLINTBEGIN(readability-non-const-parameter): the table gives the types
DriverResult stream_capture(DriverStream *stream, CaptureStatus *status, uint64_t *id, DriverGraph **graph,
                            const void **dependencies, size_t *dependency_count) {
  if (dependencies || dependency_count)
    return sim_error(DRIVER_INVALID_VALUE, "the simulator's graphs have no nodes to depend on");
  DriverGraph *captured = *lock_capture(stream);
  *status = !captured ? CAPTURE_NONE : captured->broken_by ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE;
  if (captured && id) *id = captured->id;
  if (captured && graph) *graph = captured;
  return unlock(DRIVER_SUCCESS);
}
// NOLINTEND(readability-non-const-parameter)

DriverResult user_object_create(DriverUserObject **object, void *data, void (*destroy)(void *data),
                                unsigned references, unsigned flags) {
  if (references != 1 || flags != USER_OBJECT_NO_SYNC)
    return sim_error(DRIVER_INVALID_VALUE, "the simulator's objects have one reference, and never wait");
  *object = malloc(sizeof **object);
  if (!*object) return sim_error(DRIVER_OUT_OF_MEMORY, "the simulator has no room for an object");
  **object = (DriverUserObject){data, destroy};
  return DRIVER_SUCCESS;
}

DriverResult graph_retain(DriverGraph *graph, DriverUserObject *object, unsigned references, unsigned flags) {
  if (references != 1 || flags != USER_OBJECT_MOVE)
    return sim_error(DRIVER_INVALID_VALUE, "the simulator's graphs take over an object's one reference");
  pthread_mutex_lock(&lock);
  LIST_PUSH(graph->arena, graph->objects, object);
  return unlock(DRIVER_SUCCESS);
}
