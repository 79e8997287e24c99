// A crew is the threads that do one task together, from a single thread to several blocks. Its size is chosen
// at launch. Within a block it is `slices` runs of `width` neighbouring threads: those of a run take
// neighbouring outputs, and the slices share out the values of a loop. Crews never wait for each other.
#ifndef TAWA_THREADS_CREW_H
#define TAWA_THREADS_CREW_H

#include "passes/schedule/scalar.h"

enum { CLUSTER_BITS = 3 }; // the logarithm of the largest cluster
// That, or zero on a target without clusters.
unsigned cluster_bits(const Kernel *k);
enum { CREW_BLOCK_BITS = 8, CREW_BLOCK_THREADS = 1 << CREW_BLOCK_BITS };
// So many blocks that keep rows in shared memory share a multiprocessor, and its registers.
enum { KEEPING_BLOCKS = 3 };

// What a crew's size follows from. The values are i64, and known at launch.
typedef struct Workload {
  LLVMValueRef rows;          // tasks, before they are cut into runs
  LLVMValueRef interleaved;   // values of the rows' first variable that run side by side to share loads, or 1
  LLVMValueRef columns;       // threads that all the runs of a row come to, or null for runs of one thread
  LLVMValueRef turns;         // of the longest loop, or a guess
  LLVMValueRef most_turns;    // the same, or a generous bound
  unsigned unroll;            // turns that a thread takes at once
  unsigned kept_turns;        // that a thread has room for, or zero if it keeps nothing
  unsigned reserved_bytes;    // of shared memory
  bool meets;                 // its threads wait for each other, so its blocks are a cluster
  bool slices_are_contiguous; // in memory
  LLVMValueRef
      ordered_bits;    // i32: the logarithm of the slices that ordered sums need, or null for no such sums
  bool is_all_ordered; // so more slices would be idle
} Workload;

typedef struct Crew {
  Kernel *k;
  LLVMValueRef width, size, blocks; // i32; the size is its threads in one block
  LLVMValueRef row, run;            // i64: the task
  LLVMValueRef column;              // i64: the thread's place in its run
  LLVMValueRef rank, slices;        // i32: its slice, among those of all the blocks
  LLVMValueRef exchanges;           // a variable that counts those between its blocks
  unsigned widest;
  unsigned scratch_start, scratch_used;
} Crew;

// Describes the launch, and leaves the builder where only the crews that have a task run.
Crew crew_launch(Kernel *k, const Workload *work);
// Readies the exchanges between blocks, and waits until all have.
void crew_open_cluster(Crew *crew);
// Replaces each value by its reduction over the slices. All get the same bits, in every run of the kernel.
void crew_reduce(Crew *crew, Graph *g, ExprList reductions, LLVMValueRef *values);
void crew_meet(Crew *crew);
// The same crew, with neighbouring threads in different slices: for a transposition by single elements, whose
// stores matter more than its loads.
Crew crew_turned(const Crew *crew);

// The i32 logarithm, rounded up, by steps that a launch plan has.
LLVMValueRef bits_for(Kernel *k, LLVMValueRef count);
LLVMValueRef shift_up(Kernel *k, LLVMValueRef a, LLVMValueRef by);
LLVMValueRef shift_down(Kernel *k, LLVMValueRef a, LLVMValueRef by);
LLVMValueRef two_to(Kernel *k, LLVMValueRef bits);
// Takes the lowest digit off a number, in a base that is positive.
LLVMValueRef take_digit(Kernel *k, LLVMValueRef *rest, LLVMValueRef base);
LLVMValueRef build_combine(Kernel *k, Reducer reducer, LLVMValueRef a, LLVMValueRef b);
// Describes a launch of `count` blocks or clusters, which starts early, and gives the i32 index of this one.
LLVMValueRef launch_early(Kernel *k, LLVMValueRef count);
void reserve_shared(Kernel *k, unsigned bytes);

#endif
