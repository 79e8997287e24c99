#include "passes/threads/vectors.h"

#include "intrinsics/thread.h"
#include "passes/threads/crew.h"

Alignment *alignment_open(Scope *scope) {
  Kernel *k = scope->k;
  Alignment *a = ARENA_NEW(k->arena, Alignment, 1);
  *a = (Alignment){scope, .stray_bits = LLVMBuildFreeze(k->builder, ir_i32(k, 0), "stray")};
  a->holds = ir_is(k, a->stray_bits, 0);
  return a;
}

bool is_at_hand(Scope *scope, Expr *e) {
  if (scope_find(scope, e)) return true;
  if (e->kind == EXPR_LOAD || e->kind == EXPR_VARIABLE || is_loop(e)) return false;
  if (!e->reads_memory) return !e->bound.count && scope_can_compute(scope, e);
  // Deeper trees could take exponential time, and are no plain addresses.
  for (unsigned i = 0; i < e->count; i++)
    if (e->depth > 24 || !is_at_hand(scope, e->operands[i])) return false;
  return true;
}

// Has the test require that `array + base` is a multiple of `bytes`, whatever the values that it cannot know.
// False if that can never be promised.
static bool ask_alignment(Alignment *a, Expr *array, Expr *base, unsigned bytes) {
  Graph *g = a->scope->graph;
  Kernel *k = a->scope->k;
  Expr *start = index_constant(g, 0);
  ExprList strides = {0};
  Terms terms = index_terms(g, base);
  LIST_EACH (term, terms) {
    if (term.coefficient % bytes == 0) continue;
    Term known = {.coefficient = term.coefficient};
    LIST_EACH (atom, term.atoms)
      if (is_at_hand(a->scope, atom)) LIST_PUSH(k->arena, known.atoms, atom);
    if (!known.atoms.count) return false;
    if (known.atoms.count == term.atoms.count)
      start = index_add(g, start, index_of_term(g, known));
    else
      LIST_PUSH(k->arena, strides, index_of_term(g, known));
  }
  LLVMValueRef resume = LLVMBuildFreeze(k->builder, ir_i1(k, false), "");
  ir_before(k, a->stray_bits);
  LLVMValueRef address = LLVMBuildPtrToInt(k->builder, scalar_value(a->scope, array), ir_int(k, 64), "");
  LLVMValueRef bits = ir_add(k, address, scalar_value(a->scope, start));
  LIST_EACH (stride, strides) bits = ir_or(k, bits, scalar_value(a->scope, stride));
  bits = ir_modulo(k, ir_resize(k, bits, 32), bytes);
  LLVMSetOperand(a->stray_bits, 0, ir_or(k, LLVMGetOperand(a->stray_bits, 0), bits));
  ir_after(k, resume);
  LLVMInstructionEraseFromParent(resume);
  return true;
}

// The elements of the widest aligned vector round `access` that consists of members alone.
static ExprList vector_round(Patch *patch, Expr *access, const Map *members) {
  Graph *g = patch->scope->graph;
  Expr *array = access->operands[LOAD_ARRAY], *offset = access->operands[LOAD_OFFSET];
  int64_t at = index_constant_part(g, offset), size = ir_bytes(access->type);
  Expr *base = index_offset(g, offset, -at);
  bool joins = patch->alignment && at % size == 0 && expr_integer_width(access) % 8 == 0;
  for (int64_t bytes = VECTOR_BYTES; joins && bytes > size; bytes /= 2) {
    ExprList elements = {0};
    for (int64_t first = at & -bytes, next = first; next < first + bytes; next += size) {
      Expr *element =
          expr_load(g, access->type, array, index_offset(g, base, next), access->operands[LOAD_GUARD]);
      if (!map_get(members, element)) break;
      LIST_PUSH(graph_arena(g), elements, element);
    }
    if (elements.count * size == bytes && ask_alignment(patch->alignment, array, base, bytes))
      return elements;
  }
  return list_with(g, (ExprList){0}, access);
}

static LLVMValueRef is_kept(Patch *patch) {
  return ir_less(patch->scope->k, patch->slot, ir_like(patch->slot, patch->cache->slots));
}

static LLVMValueRef cache_address(Patch *patch, KeptVector vector) {
  Kernel *k = patch->scope->k;
  LLVMValueRef place = ir_add(k, ir_times(k, patch->slot, CREW_BLOCK_THREADS), ptx_special(k, "tid.x"));
  LLVMValueRef start = ptx_shared_address(k, vector.start * patch->cache->slots * CREW_BLOCK_THREADS);
  return ir_pointer_at(k, ir_add(k, start, ir_times(k, place, vector.bytes)), SHARED_SPACE);
}

// Its place in the cache's list. It is added if there is room, and if not, that is past the end.
static unsigned find_in_cache(Patch *patch, Expr *first, unsigned bytes) {
  RowCache *cache = patch->cache;
  LIST_EACH (vector, cache->kept)
    if (vector.first == first && vector.bytes == bytes) return at_vector;
  if (cache->used_bytes + bytes > cache->slot_bytes) return cache->kept.count;
  LIST_PUSH(patch->scope->k->arena, cache->kept, (KeptVector){first, bytes, cache->used_bytes});
  cache->used_bytes += bytes;
  return cache->kept.count - 1;
}

// Half of each row is as much as L2 keeps until it is wanted.
static void prefetch_later_row(Patch *patch, Expr *load, LLVMValueRef address) {
  Kernel *k = patch->scope->k;
  const RowCache *cache = patch->cache;
  Expr *stride = index_coefficient(patch->scope->graph, load->operands[LOAD_OFFSET], cache->row);
  if (!stride || !expr_is_true(load->operands[LOAD_GUARD])) return;
  LLVMValueRef wanted = ir_and(k, ir_less(k, ir_i64(k, 0), cache->rows_ahead),
                               ir_less(k, patch->slot, ir_i32(k, cache->slots / 2)));
  ptx_prefetch(k,
               ir_byte_offset(k, address, ir_mul(k, scalar_value(patch->scope, stride), cache->rows_ahead)),
               wanted);
}

static LLVMValueRef load_vector(Patch *patch, ExprList elements) {
  Kernel *k = patch->scope->k;
  RowCache *cache = patch->cache;
  Expr *first = elements.items[0];
  unsigned bytes = elements.count * ir_bytes(first->type);
  LLVMValueRef address = scalar_address(patch->scope, first);
  bool is_cached = cache && exprs_contain(cache->arrays, first->operands[LOAD_ARRAY]);
  unsigned place = is_cached ? find_in_cache(patch, first, bytes) : 0;
  if (is_cached && place < cache->filled) {
    if (cache->rows_ahead) prefetch_later_row(patch, first, address);
    LLVMValueRef kept = cache_address(patch, cache->kept.items[place]);
    address =
        ir_select(k, is_kept(patch), LLVMBuildAddrSpaceCast(k->builder, kept, ir_pointer(k, 0), ""), address);
  }
  LLVMValueRef vector = LLVMBuildLoad2(k->builder, LLVMVectorType(first->type, elements.count), address, "");
  LLVMSetAlignment(vector, bytes);
  if (is_cached && place >= cache->filled && place < cache->kept.count)
    LIST_PUSH(k->arena, patch->to_keep, (Keeping){cache->kept.items[place], vector});
  LIST_EACH (element, elements)
    scope_bind(patch->scope, element, LLVMBuildExtractElement(k->builder, vector, ir_i32(k, at_element), ""));
  return vector;
}

static void find_loads(Scope *scope, Expr *e, Map *seen, ExprList *loads) {
  if (!e->reads_memory || is_loop(e) || map_get(seen, e) || scope_find(scope, e)) return;
  map_put(scope->k->arena, seen, e, e);
  for (unsigned i = 0; i < e->count; i++) find_loads(scope, e->operands[i], seen, loads);
  if (e->kind == EXPR_LOAD) LIST_PUSH(scope->k->arena, *loads, e);
}

void patch_load(Patch *patch, ExprList roots, const ExprList *arrays) {
  ExprList loads = {0}, chosen = {0};
  Map members = {0};
  LIST_EACH (root, roots) find_loads(patch->scope, root, &members, &loads);
  if (arrays) {
    LIST_EACH (load, loads)
      if (exprs_contain(*arrays, load->operands[LOAD_ARRAY])) LIST_PUSH(patch->scope->k->arena, chosen, load);
    patch_load(patch, chosen, NULL);
    return;
  }
  LIST_EACH (load, loads) {
    if (scope_find(patch->scope, load)) continue;
    ExprList elements = vector_round(patch, load, &members);
    LIST_PUSH(patch->scope->k->arena, patch->loaded,
              elements.count > 1 ? load_vector(patch, elements) : scalar_value(patch->scope, load));
  }
}

void patch_keep(Patch *patch) {
  if (!patch->to_keep.count) return;
  Kernel *k = patch->scope->k;
  Branch branch = ir_if(k, is_kept(patch));
  LIST_EACH (keeping, patch->to_keep)
    LLVMSetAlignment(LLVMBuildStore(k->builder, keeping.value, cache_address(patch, keeping.where)),
                     keeping.where.bytes);
  ir_end_if(k, branch);
}

static void store_vector(Scope *scope, ExprList elements, const Map *stores) {
  Kernel *k = scope->k;
  const Store *first = map_get(stores, elements.items[0]);
  LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(first->value->type, elements.count));
  LIST_EACH (element, elements) {
    const Store *store = map_get(stores, element);
    vector = LLVMBuildInsertElement(k->builder, vector, scalar_value(scope, store->value),
                                    ir_i32(k, at_element), "");
  }
  LLVMValueRef address =
      ir_byte_offset(k, scalar_value(scope, first->array), scalar_value(scope, first->offset));
  Branch branch = ir_if(k, scalar_value(scope, first->guard));
  locate_at(k, first->source);
  ptx_write(k, store_red(first), address, vector);
  ir_end_if(k, branch);
}

void patch_store(Patch *patch, const Step *step) {
  Scope *scope = patch->scope;
  Graph *g = scope->graph;
  // A store may read what another one replaces.
  ExprList parts = step_parts(g, step), elements = {0};
  patch_load(patch, parts, NULL);
  LIST_EACH (part, parts) scalar_value(scope, part);
  Map waiting = {0};
  LIST_EACH (store, step->stores) {
    Expr *element = expr_load(g, store.value->type, store.array, store.offset, store.guard);
    if (element->kind != EXPR_LOAD) continue;
    // Updates may meet at an element.
    if (store_red(&store) && map_get(&waiting, element)) {
      scalar_store(scope, &store, ir_i1(scope->k, true));
      continue;
    }
    LIST_PUSH(graph_arena(g), elements, element);
    map_put(graph_arena(g), &waiting, element, &step->stores.items[at_store]);
  }
  LIST_EACH (element, elements) {
    const Store *store = map_get(&waiting, element);
    if (!store) continue;
    ExprList joined = vector_round(patch, element, &waiting);
    if (joined.count > 1)
      store_vector(scope, joined, &waiting);
    else
      scalar_store(scope, store, ir_i1(scope->k, true));
    LIST_EACH (written, joined) map_put(graph_arena(g), &waiting, written, NULL);
  }
}
