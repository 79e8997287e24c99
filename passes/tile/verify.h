#ifndef TAWA_TILE_VERIFY_H
#define TAWA_TILE_VERIFY_H

#include "passes/kernel.h"

// Checks the types of the tile operations and the aref protocol. Reports the first fault and returns false.
bool tile_verify(Kernel *k);

#endif
