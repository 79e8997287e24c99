// The rules are those that cuda.h gives for cuTensorMapEncodeTiled. As on the chip, dimensions may overlap,
// and a map may describe more than is allocated.
#include "runtime/sim/tensor_map.h"

#include "runtime/sim/error.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(sizeof(TensorMap) <= sizeof(DriverTensorMap), "a tensor map must fit its opaque form");

#define REFUSE(...) sim_error(DRIVER_INVALID_VALUE, "tensor map: " __VA_ARGS__)

// By CUtensorMapDataType, as far as an H100 has them.
static const uint8_t element_sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

static DriverResult add_dimension(TensorMap *map, uint64_t extent, uint64_t stride, uint32_t box,
                                  uint32_t step) {
  unsigned axis = map->rank++;
  if (!extent || extent > UINT64_C(1) << 32)
    return REFUSE("extent %u is %" PRIu64 ", but must be from 1 to 2^32", axis, extent);
  if (axis && (stride % 16 || stride >> 40))
    return REFUSE("stride %u is %" PRId64 ", but must be a multiple of 16 below 2^40", axis, (int64_t)stride);
  if (!box || box > 256) return REFUSE("box size %u is %u, but must be from 1 to 256", axis, box);
  if (!step || step > 8) return REFUSE("element stride %u is %u, but must be from 1 to 8", axis, step);
  map->extents[axis] = extent;
  map->strides[axis] = stride;
  map->steps[axis] = (uint8_t)(axis ? step : 1);
  map->box[axis] = (box + map->steps[axis] - 1) / map->steps[axis];
  return DRIVER_SUCCESS;
}

DriverResult encode_tensor_map(DriverTensorMap *encoded, MapDataType type, uint32_t rank, void *base,
                               const uint64_t *extents, const uint64_t *byte_strides, const uint32_t *box,
                               const uint32_t *element_strides, MapInterleave interleave, MapSwizzle swizzle,
                               MapPromotion promotion, MapFill fill) {
  if (!encoded || (uintptr_t)encoded % 64) return REFUSE("its own address must be a multiple of 64");
  if ((unsigned)type >= sizeof element_sizes) return REFUSE("unknown element type %u", (unsigned)type);
  if (!rank || rank > MAX_RANK) return REFUSE("the rank is %u, but must be from 1 to 5", rank);
  if ((uintptr_t)base % 16) return REFUSE("the base address must be a multiple of 16");
  if ((unsigned)swizzle > MAP_SWIZZLE_128B) return REFUSE("unknown swizzle %u", (unsigned)swizzle);
  if ((unsigned)promotion > MAP_L2_256B) return REFUSE("unknown L2 promotion %u", (unsigned)promotion);
  if (interleave || fill) return REFUSE("the simulator models neither interleaving nor a fill of NaN");

  TensorMap map = {.magic = TENSOR_MAP_MAGIC, .element_bytes = element_sizes[type], .base = (uintptr_t)base};
  map.swizzle = (uint8_t)(16 << swizzle);
  for (unsigned axis = 0; axis < rank; axis++) {
    uint64_t stride = axis ? byte_strides[axis - 1] : map.element_bytes;
    DriverResult result = add_dimension(&map, extents[axis], stride, box[axis], element_strides[axis]);
    if (result) return result;
  }
  unsigned row_bytes = box[0] * map.element_bytes;
  if (row_bytes % 16) return REFUSE("a box's row has %u bytes, but needs a multiple of 16", row_bytes);
  if (swizzle && row_bytes > map.swizzle)
    return REFUSE("a box's row has %u bytes, more than its swizzle of %u", row_bytes, map.swizzle);
  *encoded = (DriverTensorMap){0};
  memcpy(encoded, &map, sizeof map);
  return DRIVER_SUCCESS;
}
