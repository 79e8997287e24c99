// Graphs: the launches that a stream is given while it is captured, kept to be run later and in order.
#ifndef TAWA_SIM_GRAPH_H
#define TAWA_SIM_GRAPH_H

#include "runtime/driver.h"
#include "runtime/sim/program.h"

DriverResult capture_begin(DriverStream *stream, CaptureMode mode);
// Gives a graph with one reference, or null if the capture was broken.
DriverResult capture_end(DriverStream *stream, DriverGraph **graph);

// False if the stream is not being captured, and so the launch is to run now.
bool capture_launch(const LaunchConfig *config, DriverFunction *function, const Program *program,
                    void **parameters, DriverResult *result);
// Fails, and breaks the capture, if the stream is being captured.
DriverResult capture_forbids(DriverStream *stream, const char *action);
// The same for each capture whose mode, with this thread's, forbids what CUDA calls potentially unsafe.
DriverResult capture_forbids_unsafe(const char *action);

size_t graph_launch_count(const DriverGraph *graph);
DriverResult graph_replay(const DriverGraph *graph, const Driver *driver, DriverStream *stream);
void graph_add_reference(DriverGraph *graph);
void graph_drop_reference(DriverGraph *graph);

// For the driver's table.
DriverResult exchange_capture_mode(CaptureMode *mode);
DriverResult stream_capture(DriverStream *stream, CaptureStatus *status, uint64_t *id, DriverGraph **graph,
                            const void **dependencies, size_t *dependency_count);
DriverResult user_object_create(DriverUserObject **object, void *data, void (*destroy)(void *data),
                                unsigned references, unsigned flags);
DriverResult graph_retain(DriverGraph *graph, DriverUserObject *object, unsigned references, unsigned flags);

#endif
