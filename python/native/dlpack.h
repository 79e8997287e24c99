// The parts of DLPack's ABI, version 1, that a consumer needs.
#ifndef TAWA_DLPACK_H
#define TAWA_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_CUDA = 2, DLPACK_CUDA_MANAGED = 13 };

typedef struct DlpackTensor {
  char *data;
  int32_t device_type, device_id, rank;
  uint8_t type_code, type_bits;
  uint16_t type_lanes;
  const int64_t *shape, *strides; // in elements; null strides are those of C
  uint64_t byte_offset;
} DlpackTensor;

typedef struct DlpackManaged {
  uint32_t major, minor;
  void *context;
  void (*release)(struct DlpackManaged *self);
  uint64_t flags;
  DlpackTensor tensor;
} DlpackManaged;

// The table in a type's __dlpack_c_exchange_api__. Its functions return zero, or set a Python exception.
typedef struct DlpackExchange {
  uint32_t major, minor;
  const struct DlpackExchange *older;
  void *allocate;
  int (*export_array)(void *array, DlpackManaged **managed);
  void *import_array, *view_array;
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} DlpackExchange;

#endif
