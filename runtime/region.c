#include "runtime/region.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

// Moving a gap this wide costs about as much as starting another copy.
enum { KEPT_ALIGNMENT = 256, CHEAP_GAP_BYTES = 64 << 10, PAGE_BYTES = 4096 };

// The caller's address for which a copy's first byte stands.
static uint64_t origin(const Region *region) { return region->hull.begin / KEPT_ALIGNMENT * KEPT_ALIGNMENT; }

static size_t copy_bytes(const Region *region) { return region->hull.end - origin(region); }

uint64_t region_on_device(const Region *region, uint64_t address) {
  return region->on_device ? address : region->buffer + (address - origin(region));
}

uint64_t region_in_image(const Region *region, ImageKind image, uint64_t address) {
  return (uintptr_t)region->images[image] + (address - origin(region));
}

static char *image_bytes(const Region *region, ImageKind image, Run run) {
  return as_pointer(region_in_image(region, image, run.begin));
}

static bool create_image(const Call *call, Region *region, ImageKind image) {
  void *pages = mmap(NULL, copy_bytes(region), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return fail(call->failure, "out of host memory for a copy of %zu bytes", copy_bytes(region));
  region->images[image] = pages;
  return true;
}

typedef enum Direction { TO_DEVICE, FROM_DEVICE } Direction;

static bool transfer(const Call *call, const Region *region, ImageKind image, Run run, Direction direction) {
  uint64_t host = region_in_image(region, image, run.begin), device = region_on_device(region, run.begin);
  const Driver *driver = call->device->driver;
  size_t bytes = run.end - run.begin;
  if (direction == TO_DEVICE)
    return call_succeeded(call, driver->copy(device, host, bytes, call->stream), "copy to the device");
  return call_succeeded(call, driver->copy(host, device, bytes, call->stream), "copy from the device");
}

// Moves the runs in few copies, small gaps included. The destination is our own, so these do no harm.
static bool transfer_all(const Call *call, const Region *region, ImageKind image, const Runs *runs,
                         Direction direction) {
  for (size_t i = 0; i < runs->count;) {
    Run stretch = runs->items[i++];
    while (i < runs->count && runs->items[i].begin - stretch.end <= CHEAP_GAP_BYTES)
      stretch.end = runs->items[i++].end;
    if (!transfer(call, region, image, stretch, direction)) return false;
  }
  return true;
}

static bool wait_for_copies(const Call *call) {
  return call_succeeded(call, call->device->driver->stream_synchronize(call->stream), "wait for the stream");
}

static bool download(const Call *call, Region *region, ImageKind image) {
  return create_image(call, region, image) &&
         transfer_all(call, region, image, &region->touched, FROM_DEVICE) && wait_for_copies(call);
}

// The C may never touch parts of an inexact footprint, so they may be unmapped. Those are left as zeros.
static bool copy_readable_pages(const Call *call, const Region *region, ImageKind image, Run run) {
  for (uint64_t end; run.begin < run.end; run.begin = end) {
    end = (run.begin / PAGE_BYTES + 1) * PAGE_BYTES;
    size_t bytes = (end < run.end ? end : run.end) - run.begin;
    struct iovec to = {image_bytes(region, image, run), bytes}, from = {as_pointer(run.begin), bytes};
    if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno != EFAULT)
      return fail(call->failure, "cannot read host memory: %s", strerror(errno));
  }
  return true;
}

static bool gather(const Call *call, Region *region, ImageKind image) {
  if (!create_image(call, region, image)) return false;
  for (size_t i = 0; i < region->touched.count; i++) {
    Run run = region->touched.items[i];
    if (!region->inexact)
      memcpy(image_bytes(region, image, run), as_pointer(run.begin), run.end - run.begin);
    else if (!copy_readable_pages(call, region, image, run))
      return false;
  }
  return true;
}

// Outputs are copied in as well, since a store under a guard may leave some as they were.
bool region_copy_in(const Call *call, Region *region) {
  if (region->on_device)
    return !call->device->check || (download(call, region, IMAGE_REFERENCE) &&
                                    (!region->written.count || download(call, region, IMAGE_BEFORE)));
  DriverResult result = call->device->driver->allocate(&region->buffer, copy_bytes(region));
  if (result != DRIVER_SUCCESS) {
    region->buffer = 0;
    return fail(call->failure, "cannot allocate %zu bytes on the device: %s", copy_bytes(region),
                call->device->driver->error_text(result));
  }
  return gather(call, region, IMAGE_BEFORE) &&
         transfer_all(call, region, IMAGE_BEFORE, &region->touched, TO_DEVICE) &&
         (!call->device->check || gather(call, region, IMAGE_REFERENCE));
}

bool region_fetch_result(const Call *call, Region *region) {
  if (!region->written.count || (region->on_device && !call->device->check)) return true;
  return create_image(call, region, IMAGE_RESULT) &&
         transfer_all(call, region, IMAGE_RESULT, &region->written, FROM_DEVICE);
}

// Where the footprint is inexact, only a byte that has changed is known to be one that the C writes.
void region_commit(const Region *region) {
  for (size_t i = 0; !region->on_device && i < region->written.count; i++) {
    Run run = region->written.items[i];
    const char *before = image_bytes(region, IMAGE_BEFORE, run),
               *after = image_bytes(region, IMAGE_RESULT, run);
    char *out = as_pointer(run.begin);
    if (!region->inexact) memcpy(out, after, run.end - run.begin);
    for (size_t at = 0; region->inexact && at < run.end - run.begin; at++)
      if (after[at] != before[at]) out[at] = after[at];
  }
}

bool region_restore(const Call *call, const Region *region) {
  for (size_t i = 0; region->on_device && i < region->written.count; i++)
    if (!transfer(call, region, IMAGE_BEFORE, region->written.items[i], TO_DEVICE)) return false;
  return wait_for_copies(call);
}

bool region_release_buffer(const Call *call, const Region *region) {
  return !region->buffer ||
         call_succeeded(call, call->device->driver->release(region->buffer), "free device memory");
}

void region_destroy(Region *region) {
  for (int image = 0; image < IMAGE_KINDS; image++)
    if (region->images[image]) munmap(region->images[image], copy_bytes(region));
  runs_free(&region->touched);
  runs_free(&region->written);
}
