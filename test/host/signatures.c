// RUN: %tawa_cc -S -o %t.s -Xclang -verify %s

struct Large {
  float values[100000000];
};
struct Four {
  long a, b, c, d;
};

// expected-error@+1 {{kernel 'scalar' returns a value; make it void}}
#pragma tawa kernel
float scalar(float *x) { return *x; }

// expected-error@+1 {{kernel 'record' returns a value}}
#pragma tawa kernel
struct Four record(void) { return (struct Four){0}; }

// expected-error@+1 {{kernel 'variadic' takes '...'}}
#pragma tawa kernel
void variadic(int n, ...) {}

// expected-error@+1 {{parameter 'scale' does not fit in 64 bits}}
#pragma tawa kernel
void wide(long double scale) {}

// expected-error@+1 {{hold more than 256 values; pass large structs by pointer}}
#pragma tawa kernel
void large(struct Large all) {}
