// The elements of a factor of a matrix product.
#ifndef TAWA_SIM_FACTOR_H
#define TAWA_SIM_FACTOR_H

#include "runtime/sim/isa/isa.h"

// Unpacks `bytes` of elements into every `step`th float.
INLINED void unpack(const Type *type, const uint8_t *data, unsigned bytes, float *values, size_t step) {
  unsigned size = type_bytes(type);
  if (size == 2) {
    uint16_t halves[8] = {0};
    float wide[8];
    memcpy(halves, data, bytes);
    for (unsigned i = 0; i < 8; i++)
      wide[i] = type->exponent == 5 ? half_value(halves[i]) : as_float((uint32_t)halves[i] << 16);
    for (unsigned i = 0; i < bytes / 2; i++) values[i * step] = wide[i];
    return;
  }
  for (size_t i = 0; i < bytes / size; i++) {
    uint64_t bits = 0;
    memcpy(&bits, data + i * size, size);
    values[i * step] = type_is_integer(type) ? (float)(int64_t)extend(width_of(type), bits)
                                             : (float)format_value(type, bits);
  }
}

#endif
