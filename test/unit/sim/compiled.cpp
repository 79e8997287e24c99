// Whatever NVPTX makes of C arithmetic and of libdevice gives what the host gives.
#include "test/unit/sim/harness.h"

#include <cmath>
#include <cstring>

namespace {

constexpr unsigned THREADS = 1024;

// A reference with more precision than T may be missed by `ulps`, and by half a unit for rounding it.
template <class T, class Wide> bool agrees(T got, Wide wanted, int ulps) {
  double x = (double)got, y = (double)(T)wanted;
  if ((std::isnan(x) && std::isnan(y)) || (x == y && std::signbit(x) == std::signbit(y))) {
    if constexpr (std::is_integral_v<T>) return got == wanted;
    return true;
  }
  if constexpr (std::is_same_v<Wide, long double>) {
    T size = std::fabs((T)wanted), unit = std::nextafter(size, (T)INFINITY) - size;
    return std::fabs(got - wanted) <= (ulps + 0.5L) * unit;
  }
  return false;
}

class Compiled : public Sim {
protected:
  std::string ptx = read_file(EXPRESSIONS_PTX);
  uint64_t state = 1;

  uint64_t next() {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
  }

  // Special values, ordinary ones, and any bits at all.
  template <class T> T draw() {
    static const double special[] = {0, -0.0, 1, -1, 0.5, 2, INFINITY, -INFINITY, NAN};
    uint64_t kind = next() % 8, bits = next();
    T value;
    memcpy(&value, &bits, sizeof value);
    if (std::is_integral_v<T>) return kind < 3 ? (T)((int64_t)bits >> next() % 64) : value;
    if (kind == 0) return (T)(float)special[bits % std::size(special)];
    return kind < 6 ? (T)(float)std::ldexp((double)(int64_t)bits, (int)(next() % 10) - 66) : value;
  }

  template <class T, class Wide>
  void check(const std::string &name, Wide (*expected)(Wide, Wide, Wide), int ulps) {
    struct alignas(8) Slot {
      T value;
    };
    std::vector<Slot> in(3 * THREADS);
    for (Slot &slot : in) slot.value = draw<T>();
    DeviceAddress data = upload(in);
    ASSERT_EQ(launch(ptx, "test_" + name, {1, THREADS}, {&data}), "");
    std::vector<Slot> out = download<Slot>(data, in.size());
    for (size_t i = 0; i < in.size(); i += 3) {
      Wide wanted = expected(in[i].value, in[i + 1].value, in[i + 2].value);
      ASSERT_TRUE(agrees(out[i].value, wanted, ulps))
          << name << " of " << (double)in[i].value << ", " << (double)in[i + 1].value << ", "
          << (double)in[i + 2].value << " is " << (double)out[i].value << ", not " << (double)wanted;
    }
  }
};

#define OF_OPERANDS(...)                                                                                     \
  []([[maybe_unused]] __VA_ARGS__ a, [[maybe_unused]] __VA_ARGS__ b, [[maybe_unused]] __VA_ARGS__ c)

TEST_F(Compiled, Arithmetic) {
#define EXACT(name, T, ...) check<T, T>(#name, OF_OPERANDS(T) { return (T)(__VA_ARGS__); }, 0);
#define LIBM(name, arguments, ulps)
#include "test/unit/sim/device/expressions.h"
#undef EXACT
#undef LIBM
}

// Exact functions are compared in their own type, so that nothing is rounded twice.
template <class T, int ULPS> using Reference = std::conditional_t<ULPS != 0, long double, T>;

#define CHECK_LIBM(name, T, call, ulps)                                                                      \
  check<T, Reference<T, (ulps)>>(name, OF_OPERANDS(Reference<T, (ulps)>) { return (call); }, ulps);

TEST_F(Compiled, Libdevice) {
#define EXACT(name, T, ...)
#define LIBM(name, arguments, ulps)                                                                          \
  CHECK_LIBM(#name "f", float, std::name arguments, ulps)                                                    \
  CHECK_LIBM(#name, double, std::name arguments, ulps)
#include "test/unit/sim/device/expressions.h"
}

} // namespace
