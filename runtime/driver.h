// The functions through which the runtime reaches a device: CUDA's driver, or the simulator.
// Types, values and meanings are those of cuda.h, declared here so that the build needs no CUDA headers.
#ifndef TAWA_DRIVER_H
#define TAWA_DRIVER_H

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

typedef enum DriverResult {
  DRIVER_SUCCESS = 0,
  DRIVER_INVALID_VALUE = 1,
  DRIVER_OUT_OF_MEMORY = 2,
  DRIVER_NO_DEVICE = 100,
  DRIVER_INVALID_IMAGE = 200,
  DRIVER_INVALID_CONTEXT = 201,
  DRIVER_NO_BINARY_FOR_GPU = 209,
  DRIVER_INVALID_PTX = 218,
  DRIVER_UNSUPPORTED_PTX_VERSION = 222,
  DRIVER_NOT_FOUND = 500,
  DRIVER_ILLEGAL_ADDRESS = 700,
  DRIVER_LAUNCH_OUT_OF_RESOURCES = 701,
  DRIVER_CONTEXT_IS_DESTROYED = 709,
  DRIVER_LAUNCH_FAILED = 719,
  DRIVER_INVALID_CLUSTER_SIZE = 912,
  DRIVER_UNKNOWN = 999,
} DriverResult;

typedef struct DriverContext DriverContext;
typedef struct DriverModule DriverModule;
typedef struct DriverFunction DriverFunction;
typedef struct DriverStream DriverStream; // null is the default stream
typedef struct DriverEvent DriverEvent;
typedef struct DriverGraph DriverGraph;
typedef struct DriverUserObject DriverUserObject;
typedef uint64_t DeviceAddress;

typedef enum DeviceAttribute {
  DEVICE_MULTIPROCESSOR_COUNT = 16,
  DEVICE_CAPABILITY_MAJOR = 75,
  DEVICE_CAPABILITY_MINOR = 76,
} DeviceAttribute;

typedef enum FunctionAttribute { FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8 } FunctionAttribute;

typedef enum PointerAttribute {
  POINTER_CONTEXT = 1,     // that allocated it; null for a pool's memory, which is no context's
  POINTER_MEMORY_TYPE = 2, // a MemoryType
  POINTER_IN_CONTEXT = 3,  // the address by which kernels of the current context reach it, or zero
  POINTER_IS_MANAGED = 8,
  POINTER_DEVICE_ORDINAL = 9,
  POINTER_RANGE_START = 11, // of the allocation, or of the addresses that were reserved
  POINTER_RANGE_SIZE = 12,
  POINTER_MAPPING_SIZE = 18,
  POINTER_MAPPING_START = 19,
} PointerAttribute;

static inline size_t pointer_attribute_bytes(PointerAttribute attribute) {
  return attribute == POINTER_MEMORY_TYPE || attribute == POINTER_IS_MANAGED ||
                 attribute == POINTER_DEVICE_ORDINAL
             ? sizeof(int32_t)
             : sizeof(uint64_t);
}

typedef enum MemoryType { MEMORY_UNKNOWN = 0, MEMORY_PINNED_HOST = 1, MEMORY_DEVICE = 2 } MemoryType;

typedef struct DriverTensorMap {
  alignas(128) uint64_t opaque[16]; // as CUDA 13 declares it, though its text asks for 64
} DriverTensorMap;

typedef enum MapDataType { MAP_UINT8 = 0, MAP_UINT16 = 1, MAP_UINT32 = 2, MAP_UINT64 = 4 } MapDataType;
typedef enum MapInterleave { MAP_INTERLEAVE_NONE = 0 } MapInterleave;
typedef enum MapSwizzle { MAP_SWIZZLE_NONE, MAP_SWIZZLE_32B, MAP_SWIZZLE_64B, MAP_SWIZZLE_128B } MapSwizzle;
typedef enum MapPromotion { MAP_L2_NONE, MAP_L2_64B, MAP_L2_128B, MAP_L2_256B } MapPromotion;
typedef enum MapFill { MAP_FILL_ZERO = 0 } MapFill;

typedef enum LaunchAttributeId { LAUNCH_CLUSTER_DIMENSION = 4, LAUNCH_EARLY_START = 6 } LaunchAttributeId;

typedef struct LaunchAttribute { // NOLINT(bugprone-tagged-union-member-count): one member is padding
  LaunchAttributeId id;
  union {
    uint64_t padding[8];
    unsigned cluster[3];
    int allowed; // programmatic stream serialisation
  } value;
} LaunchAttribute;

typedef struct LaunchConfig {
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  DriverStream *stream;
  LaunchAttribute *attributes;
  unsigned attribute_count;
} LaunchConfig;

typedef enum CaptureStatus { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALIDATED } CaptureStatus;
typedef enum CaptureMode { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED } CaptureMode;
enum { USER_OBJECT_NO_SYNC = 1, USER_OBJECT_MOVE = 1 };

// Two forms of one module. The PTX ends in a zero byte.
typedef struct ModuleImage {
  const void *cubin;
  size_t cubin_bytes;
  const char *ptx;
} ModuleImage;

// Any thread may call any of these at any time. Each comment names the CUDA function that is mirrored.
typedef struct Driver {
  DriverResult (*init)(unsigned flags);                                                // cuInit
  DriverResult (*version)(int *version);                                               // cuDriverGetVersion
  DriverResult (*device_count)(int *count);                                            // cuDeviceGetCount
  DriverResult (*device_attribute)(int *value, DeviceAttribute attribute, int device); // cuDeviceGetAttribute
  DriverResult (*device_name)(char *name, int size, int device);                       // cuDeviceGetName

  // Each thread has a stack of contexts, whose top is the current one.
  DriverResult (*context_retain_primary)(DriverContext **context, int device); // cuDevicePrimaryCtxRetain
  DriverResult (*context_current)(DriverContext **context);         // cuCtxGetCurrent: null if none
  DriverResult (*context_push)(DriverContext *context);             // cuCtxPushCurrent
  DriverResult (*context_pop)(DriverContext **context);             // cuCtxPopCurrent
  DriverResult (*context_device)(int *device);                      // cuCtxGetDevice: of the current one
  DriverResult (*context_id)(DriverContext *context, uint64_t *id); // cuCtxGetId: never reused

  // cuModuleLoadData, given whichever form the driver runs
  DriverResult (*module_load)(DriverModule **module, const ModuleImage *image);
  // cuModuleGetFunction
  DriverResult (*module_function)(DriverFunction **function, DriverModule *module, const char *name);
  // cuFuncSetAttribute
  DriverResult (*function_set_attribute)(DriverFunction *function, FunctionAttribute attribute, int value);
  // cuOccupancyMaxActiveBlocksPerMultiprocessor
  DriverResult (*blocks_per_multiprocessor)(int *blocks, DriverFunction *function, int threads,
                                            size_t shared_bytes);
  // cuOccupancyMaxActiveClusters: on the whole device
  DriverResult (*active_clusters)(int *clusters, DriverFunction *function, const LaunchConfig *config);

  // cuPointerGetAttributes: succeeds for any address, with MEMORY_UNKNOWN for ordinary host memory
  DriverResult (*pointer_attributes)(unsigned count, PointerAttribute *attributes, void **values,
                                     DeviceAddress address);
  DriverResult (*allocate)(DeviceAddress *address, size_t bytes); // cuMemAlloc: aligned to 256; not 0 bytes
  DriverResult (*release)(DeviceAddress address);                 // cuMemFree
  DriverResult (*allocate_on_stream)(DeviceAddress *address, size_t bytes,
                                     DriverStream *stream);                       // cuMemAllocAsync
  DriverResult (*release_on_stream)(DeviceAddress address, DriverStream *stream); // cuMemFreeAsync
  // The simulator's alone, else null: makes the bytes read as if they had never been written.
  void (*poison)(DeviceAddress address, size_t bytes);
  // cuMemcpyAsync: either side may be host or device memory
  DriverResult (*copy)(DeviceAddress to, DeviceAddress from, size_t bytes, DriverStream *stream);

  // cuTensorMapEncodeTiled: `byte_strides` has rank - 1 entries, from the second dimension on
  DriverResult (*encode_tensor_map)(DriverTensorMap *map, MapDataType type, uint32_t rank, void *base,
                                    const uint64_t *extents, const uint64_t *byte_strides,
                                    const uint32_t *box, const uint32_t *element_strides,
                                    MapInterleave interleave, MapSwizzle swizzle, MapPromotion promotion,
                                    MapFill fill);
  // cuLaunchKernelEx: `parameters` points at each parameter's bytes; `extra` is null
  DriverResult (*launch)(const LaunchConfig *config, DriverFunction *function, void **parameters,
                         void **extra);
  DriverResult (*stream_synchronize)(DriverStream *stream);      // cuStreamSynchronize
  DriverResult (*stream_id)(DriverStream *stream, uint64_t *id); // cuStreamGetId: never reused

  DriverResult (*event_create)(DriverEvent **event, unsigned flags);      // cuEventCreate
  DriverResult (*event_destroy)(DriverEvent *event);                      // cuEventDestroy
  DriverResult (*event_record)(DriverEvent *event, DriverStream *stream); // cuEventRecord
  DriverResult (*event_synchronize)(DriverEvent *event);                  // cuEventSynchronize
  DriverResult (*event_elapsed)(float *milliseconds, DriverEvent *start,
                                DriverEvent *end); // cuEventElapsedTime

  // cuStreamGetCaptureInfo_v2: the id and the graph are given only during a capture
  DriverResult (*stream_capture)(DriverStream *stream, CaptureStatus *status, uint64_t *id,
                                 DriverGraph **graph, const void **dependencies, size_t *dependency_count);
  DriverResult (*exchange_capture_mode)(CaptureMode *mode); // cuThreadExchangeStreamCaptureMode
  // cuUserObjectCreate
  DriverResult (*user_object_create)(DriverUserObject **object, void *data, void (*destroy)(void *data),
                                     unsigned references, unsigned flags);
  // cuGraphRetainUserObject: instances of the graph hold the object too, until their last replay has ended
  DriverResult (*graph_retain)(DriverGraph *graph, DriverUserObject *object, unsigned references,
                               unsigned flags);

  // Explains the failure that this thread has just been given, at any length. Never null; valid until the
  // thread's next call.
  const char *(*error_text)(DriverResult result);
} Driver;

#endif
