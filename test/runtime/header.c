// Including the header costs no library, and it suits C++.
// RUN: %plain_cc -std=c99 -pedantic -Werror %s -o %t && %t
// RUN: %plain_cc -x c++ -pedantic -Werror -DUSE %s -o %t %tawa_link && env TAWA_DEVICE=cpu %t

#include <tawa.h>

int main(void) {
#ifdef USE
  tawa_set_stream(NULL);
  if (!tawa_synchronize()) return 1;
#endif
  return 0;
}
