// What the simulator keeps in a tensor map's 128 opaque bytes.
#ifndef TAWA_SIM_TENSOR_MAP_H
#define TAWA_SIM_TENSOR_MAP_H

#include "runtime/driver.h"

enum { MAX_RANK = 5, TENSOR_MAP_MAGIC = 0x70616d74 };

typedef struct TensorMap {
  uint32_t magic;
  uint8_t rank, element_bytes, swizzle; // in bytes, 16 for none
  DeviceAddress base;
  uint64_t extents[MAX_RANK], strides[MAX_RANK];
  uint32_t box[MAX_RANK]; // the elements that are moved
  uint8_t steps[MAX_RANK];
} TensorMap;

DriverResult encode_tensor_map(DriverTensorMap *encoded, MapDataType type, uint32_t rank, void *base,
                               const uint64_t *extents, const uint64_t *byte_strides, const uint32_t *box,
                               const uint32_t *element_strides, MapInterleave interleave, MapSwizzle swizzle,
                               MapPromotion promotion, MapFill fill);

#endif
