// A stream runs its calls in order, so they can all use one buffer. A graph may be replayed on any stream, so
// it owns the buffers of the calls that it captured.
#include "runtime/workspace.h"

#include "runtime/capture.h"
#include "runtime/module.h"

#include <pthread.h>
#include <stdlib.h>

// It stays for good, since the driver never says that a stream is gone.
typedef struct StreamMemory {
  struct StreamMemory *next;
  uint64_t context_id, stream_id;
  pthread_mutex_t lock; // keeps the steps of two threads' calls from interleaving on one stream
  DeviceAddress address;
  size_t bytes;
} StreamMemory;

// Calls that follow each other in one capture. A capturing stream's id cannot be asked for, and the handle of
// the per-thread stream is the same in every thread.
typedef struct Chain {
  uint64_t capture_id;
  DriverStream *stream;
  pthread_t thread;
} Chain;

typedef struct GraphMemory {
  struct GraphMemory *next;
  uint64_t context_id;
  Chain chain;
  bool is_spare; // atomic: the graph and all its instances are gone
  DeviceAddress address;
  size_t bytes;
} GraphMemory;

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;

// On the stream, or at once for a graph.
static bool allocate(const Call *call, DeviceAddress *address, size_t bytes, bool for_graph) {
  const Driver *driver = call->device->driver;
  CaptureMode mode;
  if (!capture_relax(driver, &mode, call->failure)) return false;
  DriverResult result =
      for_graph ? driver->allocate(address, bytes) : driver->allocate_on_stream(address, bytes, call->stream);
  if (result != DRIVER_SUCCESS)
    fail(call->failure, "cannot allocate a workspace of %zu bytes: %s", bytes, driver->error_text(result));
  return capture_restore(driver, mode, call->failure) && result == DRIVER_SUCCESS;
}

static bool release_on_stream(const Call *call, DeviceAddress address) {
  const Driver *driver = call->device->driver;
  CaptureMode mode;
  if (!capture_relax(driver, &mode, call->failure)) return false;
  bool released = call_succeeded(call, driver->release_on_stream(address, call->stream), "free a workspace");
  return capture_restore(driver, mode, call->failure) && released;
}

static StreamMemory *add_stream(const Call *call, uint64_t stream_id) {
  StreamMemory *memory = malloc(sizeof *memory);
  if (!memory) return NULL;
  *memory = (StreamMemory){call->device->stream_memories, call->module->context_id, stream_id,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
  return call->device->stream_memories = memory;
}

// Null where no more are kept.
static StreamMemory *memory_of_stream(const Call *call, uint64_t stream_id) {
  uint64_t context_id = call->module->context_id;
  unsigned in_context = 0;
  pthread_mutex_lock(&lists_lock);
  StreamMemory *memory = call->device->stream_memories;
  for (; memory && (memory->context_id != context_id || memory->stream_id != stream_id);
       memory = memory->next)
    in_context += memory->context_id == context_id;
  if (!memory && in_context < KEPT_WORKSPACES) memory = add_stream(call, stream_id);
  pthread_mutex_unlock(&lists_lock);
  return memory;
}

// With some to spare from the second time on, so that a cache that grows by a token a call seldom allocates.
static bool grow(const Call *call, StreamMemory *memory, size_t bytes) {
  if (memory->bytes) {
    memory->bytes = 0;
    if (!release_on_stream(call, memory->address)) return false;
    bytes += bytes / 4;
  }
  if (!allocate(call, &memory->address, bytes, false)) return false;
  memory->bytes = bytes;
  return true;
}

static bool borrow_for_stream(const Call *call, size_t bytes, Workspace *workspace) {
  uint64_t id;
  if (!call_succeeded(call, call->device->driver->stream_id(call->stream, &id), "identify the stream"))
    return false;
  StreamMemory *memory = memory_of_stream(call, id);
  if (!memory) return workspace->is_transient = allocate(call, &workspace->address, bytes, false);
  pthread_mutex_lock(&memory->lock);
  if (memory->bytes < bytes && !grow(call, memory, bytes)) {
    pthread_mutex_unlock(&memory->lock);
    return false;
  }
  *workspace = (Workspace){.address = memory->address, .kept = memory};
  return true;
}

// The driver calls this on a thread of its own, where nothing may be freed.
static void make_spare(void *memory) {
  __atomic_store_n(&((GraphMemory *)memory)->is_spare, true, __ATOMIC_RELEASE);
}

static bool is_same_chain(Chain a, Chain b) {
  return a.capture_id == b.capture_id && a.stream == b.stream && pthread_equal(a.thread, b.thread);
}

// The smallest that is large enough, of the chain's own or, for null, of the spare ones.
static GraphMemory *best_fit(const Call *call, size_t bytes, const Chain *chain) {
  GraphMemory *best = NULL;
  for (GraphMemory *memory = call->device->graph_memories; memory; memory = memory->next) {
    bool is_spare = __atomic_load_n(&memory->is_spare, __ATOMIC_ACQUIRE);
    bool is_free = chain ? !is_spare && is_same_chain(memory->chain, *chain) : is_spare;
    if (is_free && memory->context_id == call->module->context_id && memory->bytes >= bytes &&
        (!best || memory->bytes < best->bytes))
      best = memory;
  }
  return best;
}

// In powers of two, so that later graphs of other sizes can use it again.
static GraphMemory *add_spare(const Call *call, size_t bytes) {
  GraphMemory spare = {call->device->graph_memories, call->module->context_id, .is_spare = true, .bytes = 1};
  while (spare.bytes < bytes) spare.bytes *= 2;
  GraphMemory *memory = malloc(sizeof *memory);
  if (!memory) fail(call->failure, "out of host memory");
  if (!memory || !allocate(call, &spare.address, spare.bytes, true)) {
    free(memory);
    return NULL;
  }
  *memory = spare;
  return call->device->graph_memories = memory;
}

static GraphMemory *give_to_graph(const Call *call, size_t bytes, Chain chain, DriverGraph *graph) {
  const Driver *driver = call->device->driver;
  GraphMemory *memory = best_fit(call, bytes, NULL);
  if (!memory) memory = add_spare(call, bytes);
  if (!memory) return NULL;
  DriverUserObject *object;
  DriverResult result = driver->user_object_create(&object, memory, make_spare, 1, USER_OBJECT_NO_SYNC);
  if (result == DRIVER_SUCCESS) result = driver->graph_retain(graph, object, 1, USER_OBJECT_MOVE);
  if (!call_succeeded(call, result, "hand a workspace to the graph")) return NULL;
  memory->chain = chain;
  __atomic_store_n(&memory->is_spare, false, __ATOMIC_RELAXED);
  return memory;
}

static bool borrow_for_graph(const Call *call, size_t bytes, Chain chain, DriverGraph *graph,
                             Workspace *workspace) {
  pthread_mutex_lock(&lists_lock);
  GraphMemory *memory = best_fit(call, bytes, &chain);
  if (!memory) memory = give_to_graph(call, bytes, chain, graph);
  if (memory) workspace->address = memory->address;
  pthread_mutex_unlock(&lists_lock);
  return memory;
}

bool workspace_borrow(const Call *call, size_t bytes, Workspace *workspace) {
  const Driver *driver = call->device->driver;
  *workspace = (Workspace){0};
  Chain chain = {.stream = call->stream, .thread = pthread_self()};
  CaptureStatus status;
  DriverGraph *graph;
  if (!call_succeeded(call,
                      driver->stream_capture(call->stream, &status, &chain.capture_id, &graph, NULL, NULL),
                      "tell whether the stream is being captured"))
    return false;
  if (status == CAPTURE_INVALIDATED)
    return fail(call->failure, "cannot run the kernel: an earlier error has ended the stream's capture");
  bool borrowed = status == CAPTURE_ACTIVE ? borrow_for_graph(call, bytes, chain, graph, workspace)
                                           : borrow_for_stream(call, bytes, workspace);
  if (borrowed && driver->poison) driver->poison(workspace->address, bytes);
  return borrowed;
}

bool workspace_return(const Call *call, const Workspace *workspace) {
  if (workspace->kept) pthread_mutex_unlock(&workspace->kept->lock);
  return !workspace->is_transient || release_on_stream(call, workspace->address);
}
