#include "passes/tile/protocol.h"

#include <string.h>

enum { MAX_AREFS = 16, MAX_BORROWED = 16, MAX_PRODUCTS = 64, MAX_AGE = 32, MAX_STATES = 4096 };

// A product's age is 0 once it has been waited for, else 1 plus the number started since.
typedef struct Loan {
  unsigned char get, again; // the gets that name it, from 1: its own, and an aref.oldest or none
  unsigned char reader_age;
} Loan;

typedef struct Ring {
  unsigned char unread, borrowed;
  Loan loans[MAX_BORROWED]; // oldest first
} Ring;

// All bytes, so that memcmp compares it.
typedef struct State {
  unsigned char role;
  Ring rings[MAX_AREFS];
  unsigned char product_ages[MAX_PRODUCTS];
} State;

typedef struct Visit {
  LLVMBasicBlockRef block;
  State *state;
} Visit;

typedef struct Trace {
  Kernel *k;
  Values arefs, gets, products;
  bool split, is_ahead; // the producer has warps of its own; it does not keep step with the consumers
  LIST(Visit) visits;
  Protocol protocol;
} Trace;

LLVMValueRef lender_of(LLVMValueRef tile) {
  if (!LLVMIsAExtractValueInst(tile)) return NULL;
  return op_lends(LLVMGetOperand(tile, 0)) ? LLVMGetOperand(tile, 0) : NULL;
}

Values products_in_flight(Kernel *k, LLVMValueRef tile) {
  Values sources = {0}, products = {0};
  Map seen = {0};
  LIST_PUSH(k->arena, sources, tile);
  LIST_EACH (source, sources) {
    if (map_get(&seen, source)) continue;
    map_put(k->arena, &seen, source, source);
    if (op_of(source) == OP_DOT_START) LIST_PUSH(k->arena, products, source);
    for (unsigned i = 0; LLVMIsAPHINode(source) && i < LLVMCountIncoming(source); i++)
      LIST_PUSH(k->arena, sources, LLVMGetIncomingValue(source, i));
  }
  return products;
}

static unsigned index_in(Values values, LLVMValueRef value) {
  unsigned index = 0;
  while (values.items[index] != value) index++;
  return index;
}

static Ring *ring_of(Trace *t, State *state, LLVMValueRef operation) {
  return &state->rings[index_in(t->arefs, LLVMGetOperand(operation, 0))];
}

static Loan *newest_loan(Trace *t, State *state, LLVMValueRef get) {
  Ring *ring = ring_of(t, state, get);
  unsigned name = index_in(t->gets, get) + 1;
  for (unsigned i = ring->borrowed; i--;)
    if (ring->loans[i].get == name || ring->loans[i].again == name) return &ring->loans[i];
  return NULL;
}

static void age(unsigned char *of, bool started, unsigned pending) {
  if (*of && started && *of < MAX_AGE) ++*of;
  if (*of > pending) *of = 0;
}

// Either a product starts, or all but the `pending` newest finish.
static void age_all(State *state, bool started, unsigned pending) {
  for (unsigned i = 0; i < MAX_PRODUCTS; i++) age(&state->product_ages[i], started, pending);
  for (unsigned i = 0; i < MAX_AREFS; i++)
    for (unsigned j = 0; j < state->rings[i].borrowed; j++)
      age(&state->rings[i].loans[j].reader_age, started, pending);
}

static const char *use_operand(Trace *t, State *state, LLVMValueRef user, unsigned index) {
  LLVMValueRef operand = LLVMGetOperand(user, index);
  TileOp op = op_of(user);
  if (lender_of(operand)) {
    Loan *loan = newest_loan(t, state, lender_of(operand));
    if (!loan) return "it reads a slot that was already consumed";
    if (op == OP_DOT_START) loan->reader_age = 1;
  }
  if (value_kind(operand) != KIND_TILE || (op == OP_DOT_START && index == DOT_SUM)) return NULL;
  Values products = products_in_flight(t->k, operand);
  if (products.count && op != OP_DOT_RESULT) return "it uses a started product, and not its dot.result";
  LIST_EACH (product, products)
    if (state->product_ages[index_in(t->products, product)]) return "the product may still be in flight";
  return NULL;
}

static const char *put(Trace *t, Ring *ring, LLVMValueRef operation) {
  if (t->is_ahead) return NULL;
  return ++ring->unread + ring->borrowed > aref_depth(LLVMGetOperand(operation, 0)) ? "no slot can be empty"
                                                                                    : NULL;
}

static const char *get(Trace *t, Ring *ring, LLVMValueRef operation) {
  if (!t->is_ahead && !ring->unread--) return "no slot can be full";
  if (ring->borrowed == aref_depth(LLVMGetOperand(operation, 0))) return "every slot may already be borrowed";
  ring->loans[ring->borrowed++] = (Loan){.get = index_in(t->gets, operation) + 1};
  return NULL;
}

static const char *get_again(Trace *t, Ring *ring, LLVMValueRef operation) {
  ring->loans[0].again = index_in(t->gets, operation) + 1;
  return ring->borrowed ? NULL : "no slot may be borrowed";
}

static const char *consume(Trace *t, Ring *ring, LLVMValueRef operation) {
  Borrowed *range = map_get(&t->protocol.borrowed, operation);
  if (!range) {
    range = ARENA_NEW(t->k->arena, Borrowed, 1);
    range->least = MAX_BORROWED;
    map_put(t->k->arena, &t->protocol.borrowed, operation, range);
  }
  if (ring->borrowed < range->least) range->least = ring->borrowed;
  if (ring->borrowed > range->most) range->most = ring->borrowed;
  while (ring->borrowed > ir_constant_operand(operation, 1)) {
    if (ring->loans[0].reader_age) return "a product in flight may still read the slot";
    memmove(ring->loans, ring->loans + 1, sizeof ring->loans - sizeof *ring->loans);
    ring->loans[--ring->borrowed] = ring->loans[MAX_BORROWED - 1] = (Loan){0};
  }
  return NULL;
}

static const char *finish(const State *state) {
  for (unsigned i = 0; i < MAX_AREFS; i++)
    if (state->rings[i].unread || state->rings[i].borrowed) return "a slot may never be consumed";
  for (unsigned i = 0; i < MAX_PRODUCTS; i++)
    if (state->product_ages[i]) return "a product may never be waited for";
  return NULL;
}

static const char *step(Trace *t, State *state, LLVMValueRef instruction) {
  if (LLVMIsAReturnInst(instruction)) return finish(state);
  TileOp op = op_of(instruction);
  if (!op) return NULL;
  Role role = op_info(op)->role;
  if (op == OP_PRODUCER || op == OP_CONSUMER) state->role = role;
  if (t->split && role && role != state->role) return "it belongs to the other role";
  if (op == OP_DOT_START) age_all(state, true, MAX_AGE);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(instruction); i++) {
    const char *fault = use_operand(t, state, instruction, i);
    if (fault) return fault;
  }
  switch (op) {
  case OP_DOT: age_all(state, false, 0); return NULL;
  case OP_DOT_START: state->product_ages[index_in(t->products, instruction)] = 1; return NULL;
  case OP_DOT_WAIT: age_all(state, false, ir_constant_operand(instruction, 0)); return NULL;
  case OP_AREF_PUT: return put(t, ring_of(t, state, instruction), instruction);
  case OP_AREF_GET: return get(t, ring_of(t, state, instruction), instruction);
  case OP_AREF_OLDEST: return get_again(t, ring_of(t, state, instruction), instruction);
  case OP_AREF_CONSUMED: return consume(t, ring_of(t, state, instruction), instruction);
  default: return NULL;
  }
}

static void reach(Trace *t, LLVMBasicBlockRef block, const State *state) {
  LIST_EACH (visit, t->visits)
    if (visit.block == block && !memcmp(visit.state, state, sizeof *state)) return;
  Visit visit = {block, ARENA_NEW(t->k->arena, State, 1)};
  *visit.state = *state;
  LIST_PUSH(t->k->arena, t->visits, visit);
}

static Protocol fail(Trace *t, LLVMValueRef culprit, const char *fault) {
  t->protocol.culprit = culprit;
  t->protocol.fault = fault;
  return t->protocol;
}

static bool is_used_by(Kernel *k, LLVMValueRef aref, TileOp op) {
  Values users = ir_users(k, aref);
  LIST_EACH (user, users)
    if (op_of(user) == op) return true;
  return false;
}

Protocol protocol_trace(Kernel *k) {
  Trace t = {.k = k,
             .arefs = ops_in(k, OP_AREF_CREATE),
             .gets = ops_in(k, OP_AREF_GET),
             .products = ops_in(k, OP_DOT_START),
             .split = op_find(k, OP_PRODUCER) != NULL};
  t.is_ahead = t.split || ir_number_attribute(k, k->function, WOVEN_ATTRIBUTE);
  Values again = ops_in(k, OP_AREF_OLDEST);
  LIST_EACH (oldest, again) LIST_PUSH(k->arena, t.gets, oldest);
  if (!t.arefs.count && !t.products.count && !t.split) return t.protocol;
  if (t.arefs.count > MAX_AREFS) return fail(&t, t.arefs.items[MAX_AREFS], "a kernel has at most 16 arefs");
  if (t.gets.count > MAX_PRODUCTS)
    return fail(&t, t.gets.items[MAX_PRODUCTS], "a kernel has at most 64 gets");
  if (t.products.count > MAX_PRODUCTS)
    return fail(&t, t.products.items[MAX_PRODUCTS], "a kernel starts products in at most 64 places");
  LIST_EACH (aref, t.arefs)
    if (!is_used_by(k, aref, OP_AREF_PUT) || !is_used_by(k, aref, OP_AREF_GET))
      return fail(&t, aref, "an aref needs both a put and a get");

  reach(&t, LLVMGetEntryBasicBlock(k->function), &(State){0});
  LIST_EACH (visit, t.visits) {
    State state = *visit.state;
    for (LLVMValueRef at = LLVMGetFirstInstruction(visit.block); at; at = LLVMGetNextInstruction(at)) {
      const char *fault = step(&t, &state, at);
      if (fault) return fail(&t, at, fault);
    }
    LLVMValueRef last = LLVMGetBasicBlockTerminator(visit.block);
    if (t.visits.count > MAX_STATES) return fail(&t, last, "the kernel has too many paths to follow");
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) reach(&t, LLVMGetSuccessor(last, i), &state);
  }
  return t.protocol;
}
