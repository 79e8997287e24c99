#include "passes/threads/crew.h"

#include "intrinsics/thread.h"
#include "passes/lower/lower.h"

// Sizes are powers of two, and these are their logarithms.
enum {
  CHIP_BITS = 17,     // threads that keep the memory busy
  CHIP_RUN_BITS = 7,  // runs that give each multiprocessor one
  WARP_BITS = 5,      // the widest run
  COALESCED_BITS = 2, // neighbours that make a burst of memory
  TURNED_BITS = 3,    // the runs of a transposition, whose slices are neighbours too
  KEPT_BITS = 3,      // turns of a thread, if a block is enough to keep the row
  STREAMED_BITS = 4,  // and if it keeps nothing
  BLOCKS_BITS = 18,   // the most blocks of a crew, so that its strides take 32 bits
  LONG_BITS = 10,     // turns that are worth a cluster
};

LLVMValueRef shift_up(Kernel *k, LLVMValueRef a, LLVMValueRef by) {
  return LLVMBuildShl(k->builder, a, ir_resize(k, by, LLVMGetIntTypeWidth(LLVMTypeOf(a))), "");
}

LLVMValueRef shift_down(Kernel *k, LLVMValueRef a, LLVMValueRef by) {
  return LLVMBuildLShr(k->builder, a, ir_resize(k, by, LLVMGetIntTypeWidth(LLVMTypeOf(a))), "");
}

LLVMValueRef take_digit(Kernel *k, LLVMValueRef *rest, LLVMValueRef base) {
  LLVMValueRef all = *rest;
  *rest = ir_udiv(k, all, base);
  return ir_sub(k, all, ir_mul(k, *rest, base));
}

LLVMValueRef two_to(Kernel *k, LLVMValueRef bits) { return shift_up(k, ir_i32(k, 1), bits); }

static LLVMValueRef pieces_of_bits(Kernel *k, LLVMValueRef count, LLVMValueRef bits) {
  return shift_down(k, ir_add(k, count, ir_plus(k, shift_up(k, ir_i64(k, 1), bits), -1)), bits);
}

static LLVMValueRef clamp(Kernel *k, LLVMValueRef a, int64_t least, int64_t most) {
  return ir_min(k, ir_max(k, a, ir_like(a, least)), ir_like(a, most));
}

LLVMValueRef bits_for(Kernel *k, LLVMValueRef count) {
  LLVMValueRef rest = ir_plus(k, ir_resize(k, clamp(k, count, 1, 1 << 30), 32), -1), bits = ir_i32(k, 0);
  for (unsigned half = 16; half; half /= 2) {
    LLVMValueRef by = ir_select(k, ir_less(k, rest, ir_i32(k, 1 << half)), ir_i32(k, 0), ir_i32(k, half));
    rest = shift_down(k, rest, by);
    bits = ir_add(k, bits, by);
  }
  return ir_add(k, bits, rest);
}

static int whole_bits(unsigned count) { return 31 - __builtin_clz(count); }

typedef struct Sizes {
  LLVMValueRef width_bits, slice_bits; // within a block
  LLVMValueRef blocks;                 // i64
} Sizes;

// Few outputs get narrow runs, so that there are enough of them.
static LLVMValueRef choose_width(Kernel *k, const Workload *work, LLVMValueRef columns, LLVMValueRef outputs,
                                 LLVMValueRef turns) {
  if (!work->columns) return ir_i32(k, 0);
  if (work->slices_are_contiguous) return ir_min(k, columns, ir_i32(k, TURNED_BITS));
  LLVMValueRef runs = ir_select(k, ir_less(k, turns, ir_i32(k, LONG_BITS)), ir_i32(k, CHIP_RUN_BITS),
                                ir_i32(k, CHIP_RUN_BITS - 1));
  return ir_min(k, columns, clamp(k, ir_sub(k, outputs, runs), COALESCED_BITS, WARP_BITS));
}

unsigned cluster_bits(const Kernel *k) { return target_of(k)->is_since_hopper ? CLUSTER_BITS : 0; }

// A thread takes several turns, unless more threads are needed to fill the chip.
static Sizes choose_sizes(Kernel *k, const Workload *work) {
  LLVMValueRef turns = bits_for(k, work->turns);
  LLVMValueRef most_turns = work->most_turns == work->turns ? turns : bits_for(k, work->most_turns);
  LLVMValueRef columns = work->columns ? bits_for(k, work->columns) : ir_i32(k, 0);
  LLVMValueRef outputs = ir_add(k, bits_for(k, work->rows), columns);
  LLVMValueRef filling = ir_sub(k, ir_i32(k, CHIP_BITS), outputs);
  // Columns cost more to merge, which only very long ones repay.
  if (work->columns && work->meets)
    filling = ir_select(k, ir_less(k, turns, ir_i32(k, CHIP_BITS)), ir_plus(k, filling, -1), filling);
  int unroll = whole_bits(work->unroll), kept = work->kept_turns ? whole_bits(work->kept_turns) : 0;
  int each = work->meets ? STREAMED_BITS : unroll;
  if (work->kept_turns) each = kept < KEPT_BITS ? kept : KEPT_BITS;

  Sizes sizes = {.width_bits = choose_width(k, work, columns, outputs, turns)};
  LLVMValueRef wanted = ir_max(k, ir_plus(k, turns, -each), ir_min(k, filling, most_turns));
  wanted = ir_max(k, wanted, clamp(k, turns, 0, work->slices_are_contiguous ? COALESCED_BITS : 0));
  sizes.slice_bits = ir_min(k, wanted, ir_sub(k, ir_i32(k, CREW_BLOCK_BITS), sizes.width_bits));
  if (work->meets) {
    LLVMValueRef worthwhile = ir_min(k, filling, ir_plus(k, most_turns, -unroll - (work->columns ? 2 : 0)));
    if (work->kept_turns) worthwhile = ir_max(k, worthwhile, ir_plus(k, turns, -kept));
    LLVMValueRef bits = clamp(k, ir_sub(k, worthwhile, sizes.slice_bits), 0, CLUSTER_BITS);
    sizes.blocks = cluster_bits(k) ? ir_resize(k, two_to(k, bits), 64) : ir_i64(k, 1);
  } else {
    LLVMValueRef spread =
        ir_max(k, ir_sub(k, ir_min(k, filling, most_turns), sizes.slice_bits), ir_i32(k, 0));
    LLVMValueRef covering = pieces_of_bits(k, work->turns, ir_plus(k, sizes.slice_bits, unroll));
    sizes.blocks =
        ir_max(k, ir_min(k, covering, ir_i64(k, 1 << BLOCKS_BITS)), ir_resize(k, two_to(k, spread), 64));
  }
  return sizes;
}

// The runs give way, as far as they stay coalesced, so that the slices need no cluster.
static Sizes with_ordered_slices(Kernel *k, const Workload *work, Sizes sizes) {
  LLVMValueRef block = ir_i32(k, CREW_BLOCK_BITS), bits = work->ordered_bits;
  if (work->is_all_ordered) sizes = (Sizes){sizes.width_bits, ir_i32(k, 0), ir_i64(k, 1)};
  sizes.width_bits = ir_min(k, sizes.width_bits, ir_max(k, ir_sub(k, block, bits), ir_i32(k, TURNED_BITS)));
  sizes.slice_bits = ir_min(k, ir_max(k, sizes.slice_bits, bits), ir_sub(k, block, sizes.width_bits));
  LLVMValueRef blocks = two_to(k, ir_max(k, ir_sub(k, bits, sizes.slice_bits), ir_i32(k, 0)));
  if (cluster_bits(k)) sizes.blocks = ir_max(k, sizes.blocks, ir_resize(k, blocks, 64));
  return sizes;
}

LLVMValueRef launch_early(Kernel *k, LLVMValueRef count) {
  ir_set_number_attribute(k, k->function, STARTS_EARLY_ATTRIBUTE, 1);
  return op_build(k, OP_LAUNCH, ir_int(k, 32), VALUES(count, ir_i1(k, false)));
}

void reserve_shared(Kernel *k, unsigned bytes) {
  if (bytes > ir_number_attribute(k, k->function, SHARED_BYTES_ATTRIBUTE))
    ir_set_number_attribute(k, k->function, SHARED_BYTES_ATTRIBUTE, bytes);
}

Crew crew_launch(Kernel *k, const Workload *work) {
  Sizes sizes = choose_sizes(k, work);
  if (work->ordered_bits) sizes = with_ordered_slices(k, work, sizes);
  LLVMValueRef size_bits = ir_add(k, sizes.width_bits, sizes.slice_bits);
  LLVMValueRef crew_bits = ir_sub(k, ir_i32(k, CREW_BLOCK_BITS), size_bits);
  LLVMValueRef runs = work->columns ? pieces_of_bits(k, work->columns, sizes.width_bits) : ir_i64(k, 1);
  LLVMValueRef tasks = ir_mul(k, work->rows, runs), groups = pieces_of_bits(k, tasks, crew_bits);
  Crew crew = {k,
               two_to(k, sizes.width_bits),
               two_to(k, size_bits),
               ir_resize(k, sizes.blocks, 32),
               .widest = work->columns ? WARP_THREADS : 1,
               .scratch_start = work->reserved_bytes};
  reserve_shared(k, work->reserved_bytes);
  if (work->reserved_bytes) ir_set_number_attribute(k, k->function, "nvvm.minctasm", KEEPING_BLOCKS);

  LLVMValueRef group = launch_early(k, work->meets ? groups : ir_mul(k, groups, sizes.blocks)),
               block = ir_i64(k, 0);
  if (!work->meets) {
    block = ir_resize(k, ir_urem(k, group, crew.blocks), 64);
    group = ir_udiv(k, group, crew.blocks);
  } else if (sizes.blocks != ir_i64(k, 1)) {
    block = op_build(k, OP_CLUSTER, ir_int(k, 64), VALUES(sizes.blocks, ir_i32(k, 1 << CLUSTER_BITS)));
  }
  LLVMValueRef thread = op_build(k, OP_THREAD, ir_int(k, 32), VALUES(ir_i32(k, CREW_BLOCK_THREADS)));
  LLVMValueRef task = ir_add(k, shift_up(k, ir_resize(k, group, 64), crew_bits),
                             ir_resize(k, shift_down(k, thread, size_bits), 64));
  LLVMValueRef slice = shift_down(k, ir_and(k, thread, ir_plus(k, crew.size, -1)), sizes.width_bits);
  crew.column = ir_resize(k, ir_and(k, thread, ir_plus(k, crew.width, -1)), 64);
  crew.rank = ir_add(k, shift_up(k, ir_resize(k, block, 32), sizes.slice_bits), slice);
  crew.slices = shift_up(k, crew.blocks, sizes.slice_bits);
  crew.row = task;
  LLVMValueRef first = take_digit(k, &crew.row, work->interleaved);
  crew.run = take_digit(k, &crew.row, runs);
  if (work->interleaved != ir_i64(k, 1))
    crew.row = ir_add(k, crew.row, ir_mul(k, first, ir_udiv(k, work->rows, work->interleaved)));
  if (op_find(k, OP_CLUSTER)) crew_open_cluster(&crew);
  ptx_follow_stream(k);
  ir_if(k, ir_less(k, task, tasks));
  return crew;
}

LLVMValueRef build_combine(Kernel *k, Reducer reducer, LLVMValueRef a, LLVMValueRef b) {
  LLVMTypeRef type = LLVMTypeOf(a);
  if (reducer != REDUCE_SUM) return ir_intrinsic(k, reducer_intrinsic(reducer, type), type, VALUES(a, b));
  if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind) return ir_add(k, a, b);
  return contractible(k, LLVMBuildFAdd(k->builder, a, b, ""));
}

Crew crew_turned(const Crew *crew) {
  Kernel *k = crew->k;
  LLVMValueRef slices = ir_udiv(k, crew->size, crew->width), pair = ir_min(k, crew->width, ir_i32(k, 2));
  LLVMValueRef rest = ir_and(k, ptx_special(k, "tid.x"), ir_plus(k, crew->size, -1));
  LLVMValueRef low = take_digit(k, &rest, pair), slice = take_digit(k, &rest, slices);
  Crew turned = *crew;
  turned.column = ir_resize(k, ir_add(k, ir_mul(k, rest, pair), low), 64);
  turned.rank = ir_add(k, ir_and(k, crew->rank, ir_sub(k, ir_i32(k, 0), slices)), slice);
  return turned;
}
