// wgmma. The four warps of a group issue a product together, and it is computed there and then. It counts as
// in flight until a warp waits for it, and whatever would tell the difference is reported: so one run covers
// every moment at which the chip might have done the work.
#include "runtime/sim/isa/factor.h"
#include "runtime/sim/isa/short_sum.h"

#include <stdio.h>

enum { ROWS = 64, WARP_ROWS = 16, MAX_COLUMNS = 256, DEPTH_BYTES = 32 };

typedef struct Shape {
  const Type *a, *b;
  unsigned columns, depth;
  bool transposed_a, transposed_b;
  float sign;
} Shape;

// Indexed by k, and then by the row of A or the column of B.
typedef float Factor[DEPTH_BYTES][MAX_COLUMNS];

typedef struct Descriptor {
  uint32_t start, leading, stride, first_row;
  unsigned swizzle; // in bytes, 16 for none
} Descriptor;

static Descriptor unpack_descriptor(uint64_t bits) {
  static const unsigned swizzles[] = {16, 128, 64, 32};
  return (Descriptor){(uint32_t)(bits & 0x3fff) << 4, (uint32_t)(bits >> 16 & 0x3fff) << 4,
                      (uint32_t)(bits >> 32 & 0x3fff) << 4, bits >> 49 & 7, swizzles[bits >> 62]};
}

// Lines are the rows of A or the columns of B. A K-major chunk holds half the depth of one line.
static uint32_t k_major_offset(Descriptor d, unsigned line, unsigned half) {
  return line / 8 * d.stride + line % 8 * d.swizzle + half * (d.swizzle == 16 ? d.leading : 16);
}

// An MN-major chunk holds eight lines at one k.
static uint32_t mn_major_offset(Descriptor d, unsigned line, unsigned k) {
  unsigned span = d.swizzle / 2;
  uint32_t across = d.swizzle == 16 ? d.stride : d.leading, down = d.swizzle == 16 ? d.leading : d.stride;
  return line / span * across + line % span * 2 + k / 8 * down + k % 8 * d.swizzle;
}

static uint64_t descriptor_in(Warp *group, const Instruction *in, unsigned index) {
  uint64_t bits = operand(group, in, index, 0);
  for (Warp *warp = group; warp < group + GROUP_WARPS; warp++)
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
      if (operand(warp, in, index, lane) != bits)
        fault(warp, in, FAULT_OPERAND, "a matrix descriptor differs among the threads of a warp group");
  return bits;
}

VECTORISED static void read_shared_factor(Touch touch, unsigned index, Factor factor) {
  const Shape *shape = touch.in->detail;
  const Type *type = index == 1 ? shape->a : shape->b;
  bool transposed = index == 1 ? shape->transposed_a : shape->transposed_b;
  Descriptor d = unpack_descriptor(descriptor_in(touch.warp, touch.in, index));
  touch.access.swizzle = (uint8_t)d.swizzle;
  for (unsigned chunk = 0; chunk < 2 * (index == 1 ? ROWS : shape->columns); chunk++) {
    unsigned line = transposed ? chunk / 16 * 8 : chunk / 2,
             k = transposed ? chunk % 16 : chunk % 2 * shape->depth / 2;
    uint32_t offset =
        d.start + (transposed ? mn_major_offset(d, line, k) : k_major_offset(d, line, chunk % 2));
    uint32_t address = touch.warp->block->rank << SPACE_SHIFT | swizzled(offset, d.swizzle, d.first_row);
    SharedPlace place = find_shared(touch.warp, touch.in, address, CHUNK_BYTES, CHUNK_BYTES);
    check_shared(&touch, place, CHUNK_BYTES);
    unpack(type, place.block->shared + place.offset, CHUNK_BYTES, &factor[k][line],
           transposed ? 1 : MAX_COLUMNS);
  }
}

static void read_register_factor(const Warp *group, const Instruction *in, Factor factor) {
  const Shape *shape = in->detail;
  for (unsigned thread = 0; thread < GROUP_WARPS * WARP_SIZE; thread++)
    for (unsigned i = 0; i < 4; i++) {
      unsigned warp = thread / WARP_SIZE, lane = thread % WARP_SIZE;
      unsigned row = warp * WARP_ROWS + i % 2 * 8 + lane / 4,
               k = (i / 2 * 16 + lane % 4 * 4) / type_bytes(shape->a);
      const uint64_t *held = &group[warp].rows[in->operands[1].elements.items[i]][lane];
      unpack(shape->a, (const uint8_t *)held, 4, &factor[k][row], MAX_COLUMNS);
    }
}

INLINED uint64_t accumulate(const Instruction *in, uint64_t old, const float *pair) {
  if (type_is_integer(in->type)) {
    int64_t sum = (int32_t)old + (int64_t)pair[0];
    if (in->saturate && sum != (int32_t)sum) sum = sum < 0 ? INT32_MIN : INT32_MAX;
    return (uint64_t)sum;
  }
  if (in->type->bits == 32) return float_bits(as_float(old) + pair[0]);
  return format_round(in->type, (double)pair[0] + half_value(old), ROUND_NEAREST, false) |
         format_round(in->type, (double)pair[1] + half_value(old >> 16), ROUND_NEAREST, false) << 16;
}

// Four lanes hold a row: each has two columns of every eight, in two registers or packed in one.
INLINED void accumulate_row(Warp *warp, const Instruction *in, unsigned row, const float *sums, Lanes keep) {
  Numbers registers = in->operands[0].elements;
  bool packed = in->type->bits == 16, single = !packed && in->type->kind == TYPE_FLOAT;
  unsigned first = row % 8 * 4, halves = packed ? 1 : 2;
  keep = keep >> first & 15;
  for (unsigned at = row / 8 * halves; at < registers.count; at += 2 * halves, sums += 8)
    for (unsigned half = 0; half < halves; half++) {
      uint64_t *held = warp->rows[registers.items[at + half]] + first;
      if (single && keep == 15)
        for (unsigned i = 0; i < 4; i++) held[i] = float_bits(as_float(held[i]) + sums[2 * i + half]);
      else
        for (unsigned i = 0; i < 4; i++)
          held[i] = accumulate(in, has_lane(keep, i) ? held[i] : 0, &sums[2 * i + half]);
    }
}

VECTORISED static void multiply(Warp *warp, const Instruction *in, Factor a, Factor b) {
  enum { STRIP = 8, BAND = 8 }; // a block of sums that stays in the processor's registers
  typedef float Strip __attribute__((vector_size(STRIP * sizeof(float))));
  const Shape *shape = in->detail;
  unsigned top = warp->index % GROUP_WARPS * WARP_ROWS;
  float sums[WARP_ROWS][MAX_COLUMNS] = {0};
  for (unsigned row = 0; row < WARP_ROWS; row += BAND)
    for (unsigned column = 0; column < shape->columns; column += STRIP) {
      Strip block[BAND] = {0}, factor;
      for (unsigned k = 0; k < shape->depth; k++) {
        memcpy(&factor, &b[k][column], sizeof factor);
        for (unsigned i = 0; i < BAND; i++) block[i] += a[k][top + row + i] * factor;
      }
      for (unsigned i = 0; i < BAND; i++) {
        block[i] *= shape->sign;
        memcpy(&sums[row + i][column], &block[i], sizeof(Strip));
      }
    }
  Lanes keep = true_lanes(warp, in->rows[3], in->operands[3].negated);
  for (unsigned row = 0; row < WARP_ROWS; row++) accumulate_row(warp, in, row, sums[row], keep);
}

// Where a sum of a warp's rows lies among its registers.
static uint64_t *held_sum(Warp *warp, const Instruction *in, unsigned row, unsigned column) {
  unsigned index = column / 8 * 4 + row / 8 * 2 + column % 2;
  return &warp->rows[in->operands[0].elements.items[index]][row % 8 * 4 + column % 8 / 2];
}

static void multiply_short(Warp *warp, const Instruction *in, Factor a, Factor b) {
  const Shape *shape = in->detail;
  Lanes keep = true_lanes(warp, in->rows[3], in->operands[3].negated);
  for (unsigned row = 0; row < WARP_ROWS; row++) {
    float sums[MAX_COLUMNS], own[DEPTH_BYTES];
    for (unsigned k = 0; k < DEPTH_BYTES; k++)
      own[k] = shape->sign * a[k][warp->index % GROUP_WARPS * WARP_ROWS + row];
    for (unsigned column = 0; column < shape->columns; column++)
      sums[column] =
          has_lane(keep, row % 8 * 4 + column % 8 / 2) ? as_float(*held_sum(warp, in, row, column)) : 0;
    short_sum((ShortFactor){shape->a, own, 1}, (ShortFactor){shape->b, b[0], MAX_COLUMNS}, shape->columns,
              sums);
    for (unsigned column = 0; column < shape->columns; column++)
      *held_sum(warp, in, row, column) = float_bits(sums[column]);
  }
}

// Its operands must be ready for all four warps, and whoever waits for it learns what any of them knew.
static void issue(Warp *group, const Instruction *in) {
  Cluster *cluster = group->cluster;
  Touch touch = touch_by(group, in, ACCESS_WGMMA_READ);
  touch.access.agent = cluster->warp_count + group->agent;
  touch.access.time = group->products.open.last + 1;
  touch.clock = &cluster->scratch;
  Clock *open = &group->products.open.clock;
  clock_see(cluster->arena, open, touch.access.agent, touch.access.time);
  clock_assign(cluster->arena, &cluster->scratch, &group->clock);
  for (Warp *warp = group; warp < group + GROUP_WARPS; warp++) {
    clock_meet(&cluster->scratch, &warp->clock);
    release(warp, open);
    warp->products.open.last = touch.access.time;
    lend_registers(warp, in);
  }
  Factor a, b;
  const Type *factor = ((const Shape *)in->detail)->a;
  bool is_short = factor->bits == 8 && !type_is_integer(factor) && in->type->bits == 32;
  if (in->operands[1].kind == OPERAND_VECTOR)
    read_register_factor(group, in, a);
  else
    read_shared_factor(touch, 1, a);
  read_shared_factor(touch, 2, b);
  for (Warp *warp = group; warp < group + GROUP_WARPS; warp++) {
    (is_short ? multiply_short : multiply)(warp, in, a, b);
    clock_join(cluster->arena, &warp->products.open.clock, open);
    warp->wgmma = NULL;
    warp->stage = STAGE_RELEASED;
  }
  cluster->changes++;
}

static Step start_product(Warp *warp, const Instruction *in, Lanes lanes) {
  Warp *group = warp - warp->index % GROUP_WARPS;
  if (lanes != ALL_LANES || group->index + GROUP_WARPS > warp->block->warp_count)
    fault(warp, in, FAULT_OPERAND, "a wgmma needs all 128 threads of a warp group");
  if (warp->stage == STAGE_NONE) {
    warp->stage = STAGE_WAITING;
    warp->wgmma = in;
  }
  if (warp->stage == STAGE_WAITING) {
    for (const Warp *other = group; other < group + GROUP_WARPS; other++)
      if (other->wgmma != in) return blocked(warp, in, "warp %u to issue the same wgmma", other->index);
    issue(group, in);
  }
  warp->stage = STAGE_NONE;
  return STEP_NEXT;
}

static Step fence(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)in, (void)lanes;
  warp->wgmma_fences++;
  return STEP_NEXT;
}

static Step commit(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)in, (void)lanes;
  groups_commit(warp->cluster->arena, &warp->products);
  return STEP_NEXT;
}

static Step wait_for_products(Warp *warp, const Instruction *in, Lanes lanes) {
  (void)lanes;
  groups_wait(warp->cluster->arena, &warp->products, in->operands[0].value, &warp->clock);
  return STEP_YIELD;
}

static void take_shape(Decoder *d, Shape *shape) {
  shape->depth = DEPTH_BYTES / type_bytes(shape->a);
  for (unsigned columns = 8; columns <= MAX_COLUMNS;
       columns += type_is_integer(shape->a) && columns >= 32 ? 16 : 8) {
    char name[32];
    snprintf(name, sizeof name, "m64n%uk%u", columns, shape->depth);
    shape->columns = columns;
    if (take(d, name)) return;
  }
  unknown_instruction(d);
}

static void take_types(Decoder *d, Instruction *in, Shape *shape) {
  take_main_type(d, in, "f32 f16 s32");
  const char *factors = in->type->bits == 16 ? "f16 e4m3 e5m2" : "f16 bf16 tf32 e4m3 e5m2";
  if (type_is_integer(in->type)) factors = "s8 u8";
  shape->a = take_type(d, factors);
  shape->b = take_type(d, factors);
  if (shape->a != shape->b && shape->a->bits + shape->b->bits > 16) unknown_instruction(d);
  in->saturate = type_is_integer(in->type) && take(d, "satfinite");
}

// After d, a, b and scale-d, floats have two signs, and 16-bit factors in shared memory a transposition each.
static void decode_product(Decoder *d, Instruction *in) {
  Shape *shape = ARENA_NEW(d->reader.arena, Shape, 1);
  take_types(d, in, shape);
  take_shape(d, shape);
  read_operands(d, in, "DVvv?nnnn");
  const Operand *operands = in->operands;
  bool shared_a = operands[1].kind != OPERAND_VECTOR, scaled = !type_is_integer(in->type),
       turns = shape->a->bits == 16;
  if (in->operand_count != 4 + 2U * scaled + (turns ? 1U + shared_a : 0))
    bad_instruction(d, "the number of operands does not fit the types");
  if (operands[0].elements.count != shape->columns * in->type->bits / 64 ||
      (!shared_a && operands[1].elements.count != 4))
    bad_instruction(d, "a vector has the wrong length");
  shape->sign = scaled ? (float)(int32_t)(operands[4].value * operands[5].value) : 1;
  if (shape->sign * shape->sign != 1) bad_instruction(d, "a scale must be 1 or -1");
  shape->transposed_a = turns && shared_a && operands[6].value;
  shape->transposed_b = turns && operands[in->operand_count - 1].value;
  in->detail = shape;
  in->is_product = true;
}

static void decode_wgmma(Decoder *d, Instruction *in) {
  static Execute *const forms[] = {start_product, fence, commit, wait_for_products};
  in->execute = forms[need_one_of(d, "mma_async fence commit_group wait_group")];
  in->whole_warp = true;
  take_all(d, "sync aligned");
  if (in->execute == start_product) decode_product(d, in);
  if (in->execute == wait_for_products) read_operands(d, in, "n");
}

const Opcode wgmma_opcodes[] = {{"wgmma", decode_wgmma}, {NULL, NULL}};
