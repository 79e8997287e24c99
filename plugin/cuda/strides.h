// Grid-stride loops, and their kin that stride over the blocks, or over the threads of one block.
#ifndef TAWA_CUDA_STRIDES_H
#define TAWA_CUDA_STRIDES_H

#include "plugin/cuda/forms.h"

// Where the `indices` (TERM_BLOCK, TERM_THREAD or both) serve only to share out the iterations of such loops,
// makes the loops step so that the first thread runs them all. Returns the largest step, or zero if not.
uint32_t close_up_strides(Kernel *k, const Forms *forms, unsigned indices);

#endif
