// The conversions of tawa.h, against a search through the values that the formats define.
// RUN: %plain_cc -O2 -Wall -Wextra -Werror %s -lm -o %t && %t
// RUN: %plain_cc -x c++ -Wall -Wextra -Werror %s -lm -o %t && %t

#include <math.h>
#include <stdio.h>
#include <tawa.h>

typedef struct Format {
  int fraction_bits, bias, largest, infinity;
  uint8_t (*encode)(float);
  float (*decode)(uint8_t);
} Format;

static int failures;

static double value_of(Format f, int code) {
  if (code & 0x80) return -value_of(f, code & 0x7f);
  if (code > f.largest) return code == f.infinity ? INFINITY : NAN;
  int exponent = code >> f.fraction_bits;
  double fraction = ldexp(code % (1 << f.fraction_bits), -f.fraction_bits);
  return exponent ? ldexp(1 + fraction, exponent - f.bias) : ldexp(fraction, 1 - f.bias);
}

static int nearest(Format f, double magnitude) {
  for (int code = 0; code < f.largest; code++) {
    double middle = (value_of(f, code) + value_of(f, code + 1)) / 2;
    if (magnitude < middle || (magnitude == middle && code % 2 == 0)) return code;
  }
  return f.largest;
}

static void check_rounding(Format f, float magnitude) {
  int code = nearest(f, magnitude);
  if (f.encode(magnitude) == code && f.encode(-magnitude) == (code | 0x80)) return;
  printf("%a rounds to %#x, and not to %#x\n", magnitude, f.encode(magnitude), code);
  failures++;
}

static void check(Format f) {
  for (int code = 0; code < 256; code++) {
    double got = f.decode((uint8_t)code), wanted = value_of(f, code);
    if (isnan(wanted) ? isnan(got) : got == wanted && !signbit(got) == !signbit(wanted)) continue;
    printf("%#x is %a, and not %a\n", code, got, wanted);
    failures++;
  }
  for (int code = 0; code < f.largest; code++) {
    float middle = (float)(value_of(f, code) + value_of(f, code + 1)) / 2;
    float near[] = {(float)value_of(f, code), nextafterf(middle, 0), middle, nextafterf(middle, INFINITY)};
    for (int i = 0; i < 4; i++) check_rounding(f, near[i]);
  }
  for (int exponent = -149; exponent <= 128; exponent++)
    for (int sixteenths = 16; sixteenths < 32; sixteenths++)
      check_rounding(f, ldexpf((float)sixteenths / 16, exponent));
  failures += f.encode(NAN) != 0x7f || f.encode(-NAN) != 0x7f;
}

int main(void) {
  Format e4m3 = {3, 7, 0x7e, 0, tawa_e4m3_encode, tawa_e4m3_decode};
  Format e5m2 = {2, 15, 0x7b, 0x7c, tawa_e5m2_encode, tawa_e5m2_decode};
  check(e4m3);
  check(e5m2);
  failures += tawa_float(tawa_to_e4m3(1e9F)) != 448 || tawa_float(tawa_to_e5m2(1e9F)) != 57344;
  failures += tawa_float(3) != 3 || sizeof(tawa_e4m3) != 1 || sizeof(tawa_e5m2) != 1;
  return failures != 0;
}
