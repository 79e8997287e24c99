// A library may be loaded and unloaded, and another may take its addresses. The program itself does not link
// the runtime, and a thread that has called a kernel outlives them all.
// RUN: %cc -O2 -DSTEP=1 -fPIC -shared %s %tawa_link -o %t.one.so
// RUN: %cc -O2 -DSTEP=10 -fPIC -shared %s %tawa_link -o %t.ten.so
// RUN: %plain_cc -pthread %s -o %t && %simulate %t %t.one.so %t.ten.so %t.one.so 2>&1 | FileCheck %s
// CHECK-COUNT-3: tawa: add ran on the simulator and agrees
// CHECK-NEXT: total 12

#ifdef STEP
#pragma tawa kernel
void add(int *x) { *x += STEP; }
#else
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static int total;

static void *use_each(void *paths) {
  for (char **path = paths; *path; path++) {
    void *library = dlopen(*path, RTLD_NOW);
    assert(library);
    ((void (*)(int *))dlsym(library, "add"))(&total);
    dlclose(library);
    library = dlopen(*path, RTLD_NOW | RTLD_NOLOAD);
    assert(!library);
  }
  return NULL;
}

int main(int count, char **arguments) {
  pthread_t thread;
  if (count < 2 || pthread_create(&thread, NULL, use_each, arguments + 1)) return 1;
  pthread_join(thread, NULL);
  printf("total %d\n", total);
}
#endif
