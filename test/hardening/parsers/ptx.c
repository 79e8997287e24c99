// PTX is refused with a reason, or else each kernel decodes to code whose rows and targets exist.
#include "runtime/sim/ptx/module.h"
#include "test/hardening/parsers/target.h"

static void check_instruction(const Program *program, const Instruction *in) {
  assert(in->execute && in->guard < program->rows.count);
  LIST_EACH (target, in->targets) assert(target < program->code.count);
  for (unsigned i = 0; i < in->operand_count; i++) {
    assert(in->operands[i].row < program->rows.count && in->operands[i].pair < program->rows.count);
    LIST_EACH (row, in->operands[i].elements) assert(row < program->rows.count);
  }
}

static void check_refusal(DriverResult result) {
  assert(result == DRIVER_NOT_FOUND ||
         strncmp(sim_error_text(result), "PTX line ", strlen("PTX line ")) == 0);
}

static void decode(const Module *module, const Symbol *entry) {
  Program program = {0};
  DriverResult result =
      module_decode(module, arena_printf(module->arena, "%.*s", (int)entry->length, entry->name), &program);
  if (result) check_refusal(result);
  for (unsigned i = 0; !result && i < program.code.count; i++)
    check_instruction(&program, &program.code.items[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Room room = {.bytes = 1 << 20};
  static Heap heap;
  heap.room = &room;
  Module module = {.arena = arena_create()};
  DriverResult result = module_read(&module, &heap, input_text(module.arena, data, size));
  if (result) check_refusal(result);
  for (unsigned i = 0; !result && i < module.scope->bucket_count; i++)
    for (const Symbol *symbol = module.scope->buckets[i]; symbol; symbol = symbol->next)
      if (symbol->is_entry) decode(&module, symbol);
  module_release(&module, &heap);
  assert(!room.used);
  return 0;
}
