// The clock of a chip that is limited by power drifts. So the runners take short turns, in an order that
// changes with each round, and each is judged by its median.
#include "runtime/tune/race.h"

#include "runtime/capture.h"
#include "runtime/launch.h"
#include "runtime/tune/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// The first rounds have one call a turn. They warm up, and tell how many calls fill a turn.
enum { TRIAL_ROUNDS = 2, MOST_ROUNDS = 17 };
enum { TURN_MILLISECONDS = 2, MOST_CALLS_A_TURN = 200, BUDGET_MILLISECONDS = 5000 };
// A stream keeps its largest workspace for good, so a candidate may not ask for much more than the untuned.
enum { SPARE_WORKSPACE_BYTES = 128 << 20 };
// A runner that is so much slower than the best, in each of so many rounds, leaves the race.
enum { ROUNDS_TO_PROVE = 4 };
static const double hopeless = 1.25;
// Times that repeat as closely as this need no more rounds.
static const double settled = 1e-4;

typedef struct Lane {
  Runner *runner;
  Call call;
  Failure failure;
  Evaluator values;
  uint64_t *arguments;
  bool is_running;
  double times[MOST_ROUNDS]; // of one call
  unsigned rounds;
} Lane;

typedef struct Race {
  Arena *arena;
  const Call *call;
  const char *shape;
  Scratch scratch;
  DriverEvent *start, *end;
  Lane *lanes;
  unsigned count, next_set;
  double spent;
} Race;

static void move_to_set(const Race *race, Lane *lane, unsigned set) {
  uint64_t arguments[PLAN_MAX_PARAMETERS];
  scratch_arguments(&race->scratch, set, arguments);
  evaluator_move(&lane->values, lane->arguments, arguments);
}

static void retire(const Race *race, Lane *lane, bool has_failed) {
  lane->runner->excuse = arena_printf(race->arena, "%s", failure_text(&lane->failure));
  lane->runner->has_failed = has_failed;
  failure_clear(&lane->failure);
  lane->is_running = false;
  lane->rounds = 0;
}

// Gives the bytes of its workspace.
static size_t enter(const Race *race, Lane *lane, size_t most_workspace) {
  Call *call = &lane->call;
  *call = *race->call;
  call->failure = &lane->failure;
  if (!call_turn_to(call, lane->runner->object)) {
    retire(race, lane, true);
    return 0;
  }
  call->arguments = lane->arguments = ARENA_NEW(race->arena, uint64_t, call->plan->parameters.count);
  call->values = &lane->values;
  evaluator_start(call->values, call->plan, call->arguments,
                  ARENA_NEW(race->arena, Memo, call->plan->nodes.count));
  move_to_set(race, lane, 0);
  Launches launches;
  const PlanCondition *unmet = first_unmet(call->values, &call->plan->requirements);
  if (!unmet) unmet = find_launches(call, call->values, &launches);
  size_t bytes = unmet ? 0 : workspace_bytes(call, call->values, launches);
  lane->is_running =
      unmet ? call_refuse(call, unmet)
            : bytes <= most_workspace || fail(call->failure, "it needs a workspace of %zu bytes", bytes);
  if (!lane->is_running) retire(race, lane, false);
  return bytes;
}

static bool take_turn(Race *race, Lane *lane, unsigned calls) {
  const Call *call = &lane->call;
  const Driver *driver = call->device->driver;
  const Scratch *scratch = &race->scratch;
  // Every launch must find what the caller's will, or the sizes that it loads might mean nothing.
  if (scratch->is_spoilt_by_use && calls > scratch->sets) calls = scratch->sets;
  for (unsigned i = 0; scratch->is_spoilt_by_use && i < calls; i++)
    if (!call_succeeded(call, scratch_restore(scratch, (race->next_set + i) % scratch->sets),
                        "restore a scratch copy"))
      return false;
  if (!call_succeeded(call, driver->event_record(race->start, call->stream), "start a timer")) return false;
  for (unsigned i = 0; i < calls; i++) {
    move_to_set(race, lane, race->next_set++ % scratch->sets);
    if (!launch_variant(call, call->values)) return false;
  }
  float elapsed;
  if (!call_succeeded(call, driver->event_record(race->end, call->stream), "stop a timer") ||
      !call_succeeded(call, driver->event_synchronize(race->end), "run the kernel") ||
      !call_succeeded(call, driver->event_elapsed(&elapsed, race->start, race->end), "read a timer"))
    return false;
  race->spent += elapsed;
  lane->times[lane->rounds++] = fmax(elapsed, 1e-6) / calls;
  return true;
}

static double least_time(const Lane *lane) {
  double least = INFINITY;
  for (unsigned i = 0; i < lane->rounds; i++) least = fmin(least, lane->times[i]);
  return least;
}

static int compare_times(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

// Zero if it has none. The trial rounds count only where there were no others.
static double median_time(const Lane *lane) {
  if (lane->rounds <= TRIAL_ROUNDS) return lane->rounds ? least_time(lane) : 0;
  Lane sorted = *lane;
  unsigned count = lane->rounds - TRIAL_ROUNDS;
  qsort(sorted.times + TRIAL_ROUNDS, count, sizeof(double), compare_times);
  return sorted.times[TRIAL_ROUNDS + (count - 1) / 2];
}

static bool has_settled(const Lane *lane) {
  return lane->rounds > 1 &&
         fabs(lane->times[lane->rounds - 1] / lane->times[lane->rounds - 2] - 1) < settled;
}

// Whether another round is worth running. The untuned choice runs in all, as the rest are measured against
// it.
static bool thin_out(Race *race) {
  double best = INFINITY;
  for (const Lane *lane = race->lanes; lane < race->lanes + race->count; lane++)
    if (lane->rounds) best = fmin(best, median_time(lane));
  bool is_open = false;
  for (Lane *lane = race->lanes; lane < race->lanes + race->count; lane++) {
    if (lane != race->lanes && lane->rounds >= ROUNDS_TO_PROVE && least_time(lane) > hopeless * best)
      lane->is_running = false;
    is_open |= lane->is_running && !has_settled(lane);
  }
  return is_open;
}

static bool may_go_on(const Race *race) {
  return race->lanes->is_running && race->spent < BUDGET_MILLISECONDS;
}

static void run_round(Race *race, unsigned round) {
  double calls =
      round < TRIAL_ROUNDS ? 1 : fmin(MOST_CALLS_A_TURN, ceil(TURN_MILLISECONDS / least_time(race->lanes)));
  for (unsigned i = 0; i < race->count && may_go_on(race); i++) {
    Lane *lane = &race->lanes[(round + (round % 2 ? race->count - i : i)) % race->count];
    if (lane->is_running && !take_turn(race, lane, (unsigned)calls)) retire(race, lane, true);
  }
  fputc('.', stderr);
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool run_rounds(Race *race) {
  double start = seconds_now();
  fprintf(stderr, "tawa: tuning %s for %s among %u candidates ", race->call->plan->name, race->shape,
          race->count);
  size_t most_workspace = enter(race, race->lanes, SIZE_MAX) + SPARE_WORKSPACE_BYTES;
  for (unsigned i = 1; i < race->count; i++) enter(race, &race->lanes[i], most_workspace);
  for (unsigned round = 0; round < MOST_ROUNDS && may_go_on(race) && thin_out(race); round++)
    run_round(race, round);
  fprintf(stderr, " %.2f s\n", seconds_now() - start);
  for (const Lane *lane = race->lanes; lane < race->lanes + race->count; lane++) {
    lane->runner->milliseconds = median_time(lane);
    if (!lane->rounds && !lane->runner->excuse) lane->runner->excuse = "the time for tuning ran out";
  }
  return race->lanes->is_running || fail(race->call->failure, "%s", race->lanes->runner->excuse);
}

static bool run_with_timers(Race *race) {
  const Call *call = race->call;
  const Driver *driver = call->device->driver;
  if (!call_succeeded(call, driver->event_create(&race->start, 0), "create a timer")) return false;
  bool has_both = call_succeeded(call, driver->event_create(&race->end, 0), "create a timer");
  bool ran = has_both && run_rounds(race);
  if (has_both) driver->event_destroy(race->end);
  driver->event_destroy(race->start);
  return ran;
}

bool run_race(Arena *arena, const Call *call, const char *shape, Runner *runners, unsigned count) {
  const Driver *driver = call->device->driver;
  Race race = {
      .arena = arena, .call = call, .shape = shape, .lanes = ARENA_NEW(arena, Lane, count), .count = count};
  for (unsigned i = 0; i < count; i++) race.lanes[i].runner = &runners[i];
  CaptureMode mode;
  if (!capture_relax(driver, &mode, call->failure)) return false;
  bool ran = scratch_open(&race.scratch, arena, call) && (!race.scratch.sets || run_with_timers(&race));
  scratch_close(&race.scratch);
  return capture_restore(driver, mode, call->failure) && ran;
}
