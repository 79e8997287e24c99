// The machine that the TAWA_SIM_ variables describe. They are read afresh at each use.
#ifndef TAWA_SIM_SETTINGS_H
#define TAWA_SIM_SETTINGS_H

#include "runtime/driver.h"

enum { MAX_SIMULATED_GPUS = 8 };

typedef enum SimulatedDriver { SIM_DRIVER_NEW, SIM_DRIVER_OLD, SIM_DRIVER_NONE } SimulatedDriver;

typedef struct Settings {
  uint64_t seed, multiprocessors, memory_bytes;
  SimulatedDriver driver;
  int gpu_count;
  struct {
    int major, minor;
  } gpus[MAX_SIMULATED_GPUS];
} Settings;

DriverResult read_settings(Settings *settings);
// Also fails unless they have that GPU.
DriverResult read_settings_for(int gpu, Settings *settings);

#endif
