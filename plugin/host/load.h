// -tawa-load=DIR: takes a kernel's plan and PTX from the files that -tawa-save would write there.
#ifndef TAWA_HOST_LOAD_H
#define TAWA_HOST_LOAD_H

#include "plugin/host/stub.h"

Compiled load_compiled(Kernel *k);

#endif
