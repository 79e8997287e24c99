// A driver that interprets PTX on the CPU and checks its synchronisation. See docs/simulator.md.
#ifndef TAWA_SIM_H
#define TAWA_SIM_H

#include "runtime/driver.h"

// Launches run to their end before they return. A fault is the launch's result, and error_text its report.
const Driver *sim_driver(void);

#endif
