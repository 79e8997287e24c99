// Post-dominators, by Cooper, Harvey and Kennedy's iteration on the reversed flow graph. They only decide
// which of a warp's paths runs first: no result depends on them.
#include "runtime/sim/ptx/decoder.h"

typedef struct Node {
  Numbers successors, predecessors;
  unsigned visited;   // predecessors walked so far
  unsigned postorder; // from 1; 0 if the exit cannot be reached
  bool reached;
  struct Node *dominator;
  uint32_t depth;
} Node;

static void connect(Arena *arena, Node *nodes, uint32_t from, uint32_t to) {
  LIST_PUSH(arena, nodes[from].successors, to);
  LIST_PUSH(arena, nodes[to].predecessors, from);
}

// The last node is the exit.
static Node *build_graph(Arena *arena, const Program *program, const Function *function) {
  uint32_t count = function->end - function->start;
  Node *nodes = ARENA_NEW(arena, Node, count + 1);
  for (uint32_t i = 0; i < count; i++) {
    const Instruction *in = &program->code.items[function->start + i];
    LIST_EACH (target, in->targets) connect(arena, nodes, i, target - function->start);
    if (in->flow == FLOW_ON || in->guard)
      connect(arena, nodes, i, i + 1);
    else if (in->flow == FLOW_LEAVE)
      connect(arena, nodes, i, count);
  }
  return nodes;
}

static Numbers walk_back(Arena *arena, Node *nodes, uint32_t exit) {
  Numbers order = {0}, stack = {0};
  LIST_PUSH(arena, stack, exit);
  while (stack.count) {
    uint32_t top = stack.items[stack.count - 1];
    Node *node = &nodes[top];
    node->reached = true;
    if (node->visited < node->predecessors.count) {
      uint32_t next = node->predecessors.items[node->visited++];
      if (!nodes[next].reached) LIST_PUSH(arena, stack, next);
    } else {
      LIST_PUSH(arena, order, top);
      node->postorder = order.count;
      stack.count--;
    }
  }
  return order;
}

static Node *common_dominator(Node *a, Node *b) {
  while (a != b)
    if (a->postorder < b->postorder)
      a = a->dominator;
    else
      b = b->dominator;
  return a;
}

static bool update_dominator(Node *nodes, Node *node) {
  Node *found = NULL, *before = node->dominator;
  LIST_EACH (next, node->successors)
    if (nodes[next].dominator) found = found ? common_dominator(found, &nodes[next]) : &nodes[next];
  node->dominator = found;
  if (found) node->depth = found->depth + 1;
  return found != before;
}

void rank_instructions(Program *program, const Function *function, uint32_t base) {
  Arena *arena = arena_create();
  uint32_t count = function->end - function->start;
  Node *nodes = build_graph(arena, program, function);
  Numbers order = walk_back(arena, nodes, count);
  nodes[count].dominator = &nodes[count];
  for (bool changed = true; changed;) {
    changed = false;
    for (unsigned i = order.count; i-- > 0;)
      if (order.items[i] != count) changed |= update_dominator(nodes, &nodes[order.items[i]]);
  }
  for (uint32_t i = 0; i < count; i++)
    program->code.items[function->start + i].depth = base + (nodes[i].reached ? nodes[i].depth : count);
  arena_destroy(arena);
}
