#include "plugin/order.h"

#include "plugin/history.h"
#include "plugin/words.h"

static bool has_run(Kernel *k, const char *name) { return history_has_pass(k->arena, k->module, name); }

// With all that those need in turn.
static Passes needs_of(Kernel *k, const Pass *pass) {
  Passes needs = {0};
  LIST_PUSH(k->arena, needs, pass);
  LIST_EACH (needy, needs) {
    Lines names = words_of(k->arena, needy->needs);
    LIST_EACH (name, names) {
      const Pass *needed = pass_named(k->arena, name);
      if (!needed)
        kernel_error(k, NULL, "%s needs '%s', but there is no such pass", needy->name, name);
      else if (!passes_contain(needs, needed))
        LIST_PUSH(k->arena, needs, needed);
    }
  }
  return needs;
}

// The earliest in the default order, since the others may be missing only for want of that one.
static const Pass *first_missing(Kernel *k, const Pass *pass) {
  Passes all = all_passes(k->arena), needs = needs_of(k, pass);
  LIST_EACH (needed, all)
    if (needed != pass && passes_contain(needs, needed) && !has_run(k, needed->name) &&
        (!needed->is_due || needed->is_due(k)))
      return needed;
  return NULL;
}

static const char *absence_of(Kernel *k, const Pass *pass) {
  return pass->leaves ? arena_printf(k->arena, "%s, which leaves %s", pass->name, pass->leaves) : pass->name;
}

void check_order(Kernel *k, const Pass *pass) {
  if (!history_is_kept(k->module)) return;
  const Pass *missing = first_missing(k, pass);
  if (missing)
    kernel_error(k, NULL, "%s must run after %s", pass->name, absence_of(k, missing));
  else if (!pass->may_repeat && has_run(k, pass->name))
    kernel_error(k, NULL, "%s must run only once", pass->name);
  Lines later = words_of(k->arena, pass->precedes);
  LIST_EACH (name, later)
    if (!k->failed && has_run(k, name)) kernel_error(k, NULL, "%s must run before %s", pass->name, name);
}

bool check_complete(Kernel *k) {
  static const Pass back_end = {"the back end", .needs = "tawa-lower-fp8 tawa-lower-math"};
  const Pass *missing = history_is_kept(k->module) ? first_missing(k, &back_end) : NULL;
  if (missing) kernel_error(k, NULL, "the list of passes must go on with %s", absence_of(k, missing));
  return false;
}
