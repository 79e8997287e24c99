// A stretch of the caller's memory that overlapping arguments share, and its copies.
#ifndef TAWA_REGION_H
#define TAWA_REGION_H

#include "runtime/call.h"
#include "runtime/runs.h"

// Copies on the host, laid out as the original is. Pages that no footprint touches cost nothing.
typedef enum ImageKind { IMAGE_BEFORE, IMAGE_RESULT, IMAGE_REFERENCE, IMAGE_KINDS } ImageKind;

typedef struct Region {
  Run hull;
  Runs touched, written;
  bool inexact; // the C may touch fewer bytes
  bool on_device;
  DeviceAddress buffer; // the device's copy of host memory
  char *images[IMAGE_KINDS];
} Region;

// Where one of the caller's addresses lies in a copy. Every copy keeps addresses modulo 256.
uint64_t region_on_device(const Region *region, uint64_t address);
uint64_t region_in_image(const Region *region, ImageKind image, uint64_t address);

// Fills the images that the call needs, and puts host memory on the device.
bool region_copy_in(const Call *call, Region *region);
// Starts to copy what the kernel wrote into the result image.
bool region_fetch_result(const Call *call, Region *region);
// Gives the result to the caller's host memory.
void region_commit(const Region *region);
// Takes back what the kernel wrote to the caller's device memory, under TAWA_CHECK.
bool region_restore(const Call *call, const Region *region);
bool region_release_buffer(const Call *call, const Region *region);
void region_destroy(Region *region);

#endif
