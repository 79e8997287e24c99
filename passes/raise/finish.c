// From the kernel's writes to the formula's stores, which may all run at once.
#include "passes/raise/scatter.h"

ExprList parts_of_store(Raiser *r, const Store *store) {
  ExprList parts = {0};
  LIST_EACH (variable, store->variables) {
    LIST_PUSH(r->arena, parts, variable->lo);
    LIST_PUSH(r->arena, parts, variable->hi);
  }
  LIST_PUSH(r->arena, parts, store->guard);
  LIST_PUSH(r->arena, parts, store->offset);
  LIST_PUSH(r->arena, parts, store->value);
  return parts;
}

static void report_failures(Raiser *r, Expr *part, LLVMValueRef source) {
  ExprList carried = expr_collect(r->g, part, EXPR_CARRIED),
           arguments = expr_collect(r->g, part, EXPR_ARGUMENT);
  LIST_EACH (node, carried) {
    if (node->operands[0] != r->unknown || r->k->failed) continue;
    kernel_error(r->k, r->failures.items[node->number].source, "%s", r->failures.items[node->number].text);
  }
  LIST_EACH (argument, arguments)
    if (LLVMIsAInstruction(argument->value) && !array_of(r, argument)->is_stored && !r->k->failed)
      kernel_error(r->k, source,
                   "this store depends on the address of a local array, which has none in a kernel; use an "
                   "index instead");
}

static Expr *as_bits(Raiser *r, Expr *e) {
  return expr_unary(r->g, LLVMBitCast, e, LLVMIntTypeInContext(r->k->context, 8 * size_of(r, e->type)));
}

static bool reads_array(Raiser *r, Expr *e, Expr *array) {
  return exprs_contain(expr_collect(r->g, e, EXPR_ARGUMENT), array);
}

// The part of a write that no later one replaces.
static Store surviving_part(Raiser *r, Writes writes, unsigned position) {
  Graph *g = r->g;
  Write write = writes.items[position];
  Store store = write.store;
  for (unsigned i = position + 1; i < writes.count && !r->k->failed; i++) {
    const Store *later = &writes.items[i].store;
    if (later->array != store.array || later->phase != store.phase || store.scatter ||
        are_interleaved(r, &store, later))
      continue;
    unsigned conditions = r->formula->conditions.count;
    Expr *given = store_domain(r, &store),
         *replaced = overlap(r, later, store.offset, store.value->type, given);
    note_fill_in_the_way(r, &write, later, conditions);
    bool same_size = size_of(r, later->value->type) == size_of(r, store.value->type);
    if (replaced && (same_size || expr_is_zero(replaced)))
      store.guard = expr_and(g, store.guard, expr_not(g, replaced));
    else
      kernel_error(r->k, later->source,
                   "cannot tell which of the earlier stores to %s this one replaces; use one type and one "
                   "way of indexing for both",
                   array_of(r, store.array)->name);
  }
  if (reads_array(r, store.value, store.array))
    store.value = expr_guard_loads(g, store.value, expr_without_conjuncts(g, store.guard, write.store.guard));
  if (!write.only_if_changed) return store;
  Expr *old = expr_load(g, store.value->type, store.array, store.offset, store.guard);
  store.guard =
      expr_and(g, store.guard, expr_compare(g, LLVMIntNE, as_bits(r, store.value), as_bits(r, old)));
  return store;
}

// A variable comes after those in its bounds. If they load, it comes after all that the C had outside it.
static bool is_ready(const Store *store, const bool *placed, unsigned position) {
  Expr *variable = store->variables.items[position];
  for (unsigned i = 0; i < position; i++) {
    Expr *outer = store->variables.items[i];
    bool needs = variable->lo->reads_memory || variable->hi->reads_memory ||
                 expr_depends_on(variable->lo, outer) || expr_depends_on(variable->hi, outer);
    if (needs && !placed[i]) return false;
  }
  return !placed[position];
}

static Store in_canonical_order(Raiser *r, Store store) {
  Graph *g = r->g;
  unsigned count = store.variables.count;
  bool *placed = ARENA_NEW(r->arena, bool, count);
  ExprList order = {0};
  while (order.count < count) {
    unsigned best = count;
    Expr *best_stride = NULL;
    LIST_EACH (variable, store.variables) {
      Expr *stride = index_whole_part(g, store.offset, variable);
      // A scatter keeps the order of its loops, but for one that runs along a row.
      if (store.scatter && stride != index_constant(g, size_of(r, store.value->type)))
        stride = index_constant(g, 0);
      if (!is_ready(&store, placed, at_variable) ||
          (best_stride && order_strides(g, stride, best_stride) >= 0))
        continue;
      best = at_variable;
      best_stride = stride;
    }
    placed[best] = true;
    LIST_PUSH(r->arena, order, store.variables.items[best]);
  }
  store.variables = order;
  for (unsigned i = 0; i < count; i++) {
    Expr *old = store.variables.items[i],
         *name = expr_variable(g, VARIABLE_OF_STORE, i, polish(r, old->lo), polish(r, old->hi));
    store = rebind_one(r, store, i, name, name);
  }
  store.guard = polish(r, store.guard);
  store.offset = polish(r, store.offset);
  store.value = settle_skips(r, store.guard, settle_precision(r, polish(r, store.value)));
  return store;
}

bool have_same_variables(const Store *a, const Store *b) {
  LIST_EACH (variable, a->variables)
    if (at_variable >= b->variables.count || b->variables.items[at_variable] != variable) return false;
  return a->variables.count == b->variables.count;
}

ExprList loads_of_store(Raiser *r, const Store *store) {
  ExprList parts = parts_of_store(r, store), all = {0};
  LIST_EACH (part, parts) {
    ExprList loads = expr_collect(r->g, part, EXPR_LOAD);
    LIST_EACH (load, loads) LIST_PUSH(r->arena, all, load);
  }
  return all;
}

Expr *known_at_load(Raiser *r, const Store *reader, Expr *load) {
  VariableSet used = load->operands[LOAD_OFFSET]->free;
  return expr_and(r->g, expr_and(r->g, store_ranges(r, reader), load->operands[LOAD_GUARD]),
                  range_facts(r->g, used.items, used.count));
}

static bool is_in_step(Raiser *r, const Store *reader, Expr *load, const Store *writer) {
  return have_same_variables(reader, writer) && size_of(r, load->type) == size_of(r, writer->value->type);
}

static bool is_own_element(Raiser *r, const Store *reader, Expr *load, const Store *writer) {
  if (!is_in_step(r, reader, load, writer) || load->operands[LOAD_OFFSET] != writer->offset) return false;
  return reader == writer || !writer->guard->free.count ||
         (writer->scatter && reader->guard == writer->guard) ||
         range_proves(r->g, known_at_load(r, reader, load), writer->guard);
}

bool is_read_by_its_writer(Raiser *r, const Store *reader, Expr *load, const Store *writer) {
  if (writer->scatter != SCATTER_DISTINCT) return !writer->scatter && is_own_element(r, reader, load, writer);
  LIST_EACH (other, r->formula->stores)
    if (other.scatter && other.batch == writer->batch && is_own_element(r, reader, load, &other)) return true;
  return false;
}

// Whether the load sees the old value whatever order the points run in, or can be made before they do.
static bool is_safe_read(Raiser *r, const Store *reader, Expr *load, Store *writer) {
  Graph *g = r->g;
  Expr *offset = load->operands[LOAD_OFFSET], *given = known_at_load(r, reader, load);
  bool in_step = is_in_step(r, reader, load, writer);
  if (is_read_by_its_writer(r, reader, load, writer)) return true;
  if (writer->scatter) return can_read_early(r, reader, load, writer, given);
  Expr *races = NULL;
  Hit hit;
  if (!in_step) {
    races = overlap(r, writer, offset, load->type, given);
  } else if (locate(r, writer, offset, given, &hit)) {
    Expr *elsewhere = expr_bool(g, false);
    LIST_EACH (variable, reader->variables)
      elsewhere = expr_or(g, elsewhere, expr_not(g, index_equal(g, variable, hit.point[at_variable])));
    races = expr_and(g, hit.written, elsewhere);
  }
  const char *text =
      arena_printf(r->arena, "the elements of %s that are read must lie apart from those that are written",
                   array_of(r, writer->array)->name);
  return (races && require(r, given, expr_not(g, races), LONG_LOOPS, text)) ||
         can_read_early(r, reader, load, writer, given);
}

void refuse_overwritten_read(Raiser *r, Expr *load) {
  kernel_error(r->k, load->source,
               "this reads elements of %s that the kernel overwrites at another point, and the points run at "
               "once; write the results to another array",
               array_of(r, load->operands[LOAD_ARRAY])->name);
}

static void check_reads(Raiser *r, const Store *reader) {
  ExprList loads = loads_of_store(r, reader);
  LIST_EACH (load, loads)
    for (unsigned i = 0; i < r->formula->stores.count && !r->k->failed; i++) {
      Store *writer = &r->formula->stores.items[i];
      raiser_set_source(r, load->source);
      if (writer->array == load->operands[LOAD_ARRAY] && writer->phase == reader->phase &&
          !writer->buffer_bytes && !is_safe_read(r, reader, load, writer) && !can_write_late(r, writer))
        refuse_overwritten_read(r, load);
    }
}

static ExprList inputs_read_first(Raiser *r, Expr *output) {
  ExprList inputs = {0};
  unsigned rewritten_at = array_of(r, output)->rewritten_at;
  LIST_EACH (array, r->arrays)
    if (is_read_first(r->k, array->base->value, output->value, rewritten_at))
      LIST_PUSH(r->arena, inputs, array->base);
  return inputs;
}

static Expr *in_plain_reductions(Raiser *r, Expr *facts, Expr *e) {
  e = join_pages(r, facts, roll_up_sums(r, facts, with_typed_loads(r->g, e)));
  // A block's size is known to be positive only from a launch condition.
  if (expr_collect(r->g, e, EXPR_FOLD).count)
    LIST_EACH (condition, r->formula->conditions) facts = expr_and(r->g, facts, condition.holds);
  return align_windows(r, settle_extrema(r, facts, join_pages(r, facts, close_streams(r, facts, e))));
}

void finish_formula(Raiser *r) {
  Writes writes = writes_to_store(r);
  Expr *facts = r->scope->facts;
  LIST_EACH (write, writes)
    if (write.is_lost) report_failures(r, write.store.value, write.store.source);
  LIST_EACH (write, writes) {
    if (r->k->failed) break;
    raiser_set_source(r, write.store.source);
    Store store =
        start_at_zero(r, simplify_store(r, facts, tighten(r, facts, surviving_part(r, writes, at_write))));
    for (unsigned i = 0; i < store.variables.count; i++)
      if (runs_down(r, &store, i)) store = simplify_store(r, facts, reverse_variable(r, store, i));
    store.value = in_plain_reductions(r, store_ranges(r, &store), store.value);
    if (range_proves(r->g, facts, expr_not(r->g, store.guard)) || expr_is_undefined(store.value)) continue;
    ExprList parts = parts_of_store(r, &store);
    LIST_EACH (part, parts)
      if (raiser_may_go_on(r, part)) report_failures(r, part, store.source);
    store = in_canonical_order(r, with_exact_indices(r, store));
    store.read_first = inputs_read_first(r, store.array);
    LIST_PUSH(r->arena, r->formula->stores, store);
  }
  assign_phases(r);
  for (unsigned i = 0; i < r->formula->stores.count; i++) check_reads(r, &r->formula->stores.items[i]);
  put_early_reads_first(r->formula);
  if (!r->k->failed) prune_conditions(r);
}
