#include "runtime/sim/settings.h"

#include "runtime/sim/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { H100_MULTIPROCESSORS = 132, H100_GIB = 80, MAX_MULTIPROCESSORS = 1024 };

static const char *setting(const char *name, const char *usual) {
  const char *text = getenv(name);
  return text && *text ? text : usual;
}

// Leaves `*value` alone if the variable is unset or empty.
static DriverResult read_number(const char *name, uint64_t low, uint64_t high, uint64_t *value) {
  const char *text = setting(name, NULL);
  if (!text) return DRIVER_SUCCESS;
  errno = 0;
  *value = strtoull(text, NULL, 10);
  if (!errno && !text[strspn(text, DIGITS)] && *value >= low && *value <= high) return DRIVER_SUCCESS;
  return sim_error(DRIVER_INVALID_VALUE,
                   "%s is '%s', but must be a whole number from %" PRIu64 " to %" PRIu64, name, text, low,
                   high);
}

static DriverResult read_driver(Settings *settings) {
  static const char *const words[] = {
      [SIM_DRIVER_NEW] = "new", [SIM_DRIVER_OLD] = "old", [SIM_DRIVER_NONE] = "none"};
  const char *word = setting("TAWA_SIM_DRIVER", "new");
  for (SimulatedDriver driver = SIM_DRIVER_NEW; driver <= SIM_DRIVER_NONE; driver++) {
    settings->driver = driver;
    if (strcmp(word, words[driver]) == 0) return DRIVER_SUCCESS;
  }
  return sim_error(DRIVER_INVALID_VALUE, "TAWA_SIM_DRIVER is '%s', but must be new, old or none", word);
}

static DriverResult read_gpus(Settings *settings) {
  const char *text = setting("TAWA_SIM_GPUS", "9.0");
  if (strcmp(text, "none") == 0) return DRIVER_SUCCESS;
  for (const char *at = text; settings->gpu_count < MAX_SIMULATED_GPUS;) {
    size_t digits = strspn(at, DIGITS);
    if (digits < 1 || digits > 2 || at[digits] != '.' || strspn(at + digits + 1, DIGITS) != 1) break;
    settings->gpus[settings->gpu_count].major = (int)strtol(at, NULL, 10);
    settings->gpus[settings->gpu_count++].minor = at[digits + 1] - '0';
    at += digits + 2;
    if (!*at) return DRIVER_SUCCESS;
    if (*at++ != ',') break;
  }
  return sim_error(DRIVER_INVALID_VALUE,
                   "TAWA_SIM_GPUS is '%s', but must be none, or up to %d compute capabilities, as in 8.0,9.0",
                   text, MAX_SIMULATED_GPUS);
}

DriverResult read_settings(Settings *settings) {
  *settings = (Settings){.multiprocessors = H100_MULTIPROCESSORS, .memory_bytes = (uint64_t)H100_GIB << 30};
  DriverResult result = read_number("TAWA_SIM_SMS", 1, MAX_MULTIPROCESSORS, &settings->multiprocessors);
  if (!result) result = read_number("TAWA_SIM_SEED", 0, UINT64_MAX, &settings->seed);
  if (!result) result = read_number("TAWA_SIM_MEMORY", 0, settings->memory_bytes, &settings->memory_bytes);
  if (!result) result = read_driver(settings);
  return result ? result : read_gpus(settings);
}

DriverResult read_settings_for(int gpu, Settings *settings) {
  DriverResult result = read_settings(settings);
  if (result || (gpu >= 0 && gpu < settings->gpu_count)) return result;
  return sim_error(DRIVER_INVALID_VALUE, "the simulator has no device %d", gpu);
}
