// Kernels that we did not generate, and that are known to be right on an H100, give right results and no
// report.
#include "test/unit/sim/harness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

using Halves = std::vector<uint16_t>;

struct Variant {
  std::string name;
  std::vector<int> arguments; // of its template
};

class Calibration : public Sim {
protected:
  std::string ptx;
  std::vector<Variant> variants;
  uint32_t state = 1;

  void read(const std::string &file) {
#ifdef TARGET_PTX_DIR
    ptx = read_file(TARGET_PTX_DIR "/" + file);
    for (size_t at = ptx.find(".entry "); at != std::string::npos; at = ptx.find(".entry ", at + 1)) {
      Variant variant = {ptx.substr(at + 7, ptx.find('(', at) - at - 7), {}};
      for (size_t i = variant.name.find('L'); i != std::string::npos; i = variant.name.find('L', i + 1))
        variant.arguments.push_back(std::stoi(variant.name.substr(i + 2)));
      variants.push_back(variant);
    }
    ASSERT_FALSE(variants.empty());
#else
    GTEST_SKIP() << "configure with -DTAWA_TARGET_KERNELS=folder to run " << file;
#endif
  }

  uint32_t next() { return (state = state * 1664525 + 1013904223) >> 8; }

  // Multiples of `unit`, at most `most` of them either way.
  Halves numbers(size_t count, int most, float unit) {
    Halves values(count);
    for (uint16_t &value : values)
      value = bits_of_half((float)((int)(next() % (2 * most + 1)) - most) * unit);
    return values;
  }

  DriverTensorMap dense(DeviceAddress base, uint64_t planes, uint64_t rows, uint64_t columns,
                        uint32_t box_rows) {
    return tensor_map(base, {columns, rows, planes}, {columns * 2, rows * columns * 2}, {64, box_rows, 1},
                      MAP_SWIZZLE_128B);
  }
};

std::vector<float> widen(const Halves &halves) {
  std::vector<float> values(halves.size());
  std::transform(halves.begin(), halves.end(), values.begin(), value_of_half);
  return values;
}

TEST_F(Calibration, Gemm) {
  read("gemm.ptx");
  int m = 300, n = 264, k = 328;
  Halves a = numbers(m * k, 2, 1), b = numbers(n * k, 2, 1), turned(n * k), expected(m * n);
  std::vector<float> wide_a = widen(a), wide_b = widen(b);
  for (int i = 0; i < n * k; i++) turned[i % k * n + i / k] = b[i];
  for (int i = 0; i < m * n && !variants.empty(); i++)
    expected[i] = bits_of_half(
        std::inner_product(&wide_a[i / n * k], &wide_a[i / n * k] + k, &wide_b[i % n * k], 0.0F));
  for (const Variant &variant : variants)
    for (int seed = 0; seed < SCHEDULES; seed++) {
      SCOPED_TRACE(variant.name + ", seed " + std::to_string(seed));
      use_seed(seed);
      unsigned depth = variant.arguments[0], cluster = variant.arguments[1];
      DeviceAddress c = allocate(m * n * 2);
      DriverTensorMap maps[] = {dense(upload(a), 1, m, k, 128),
                                variant.arguments[3] ? dense(upload(turned), 1, k, n, 64)
                                                     : dense(upload(b), 1, n, k, 128),
                                dense(c, 1, m, n, 64)};
      Shape shape = {seed % 2 ? 2U : 6U, 384, depth * 49152 + 32768 + 128, cluster};
      ASSERT_EQ(launch(ptx, variant.name, shape, {maps, maps + 1, maps + 2, &m, &n, &k}), "");
      ASSERT_TRUE(download<uint16_t>(c, m * n) == expected);
    }
}

constexpr int HEAD = 128;

std::vector<float> attend(const std::vector<float> &q, const std::vector<float> &k,
                          const std::vector<float> &v, int length, bool causal) {
  std::vector<float> out(q.size());
  for (int row = 0; row < (int)q.size() / HEAD; row++) {
    int first = row / length * length;
    float total = 0, *sums = &out[row * HEAD];
    for (int key = first; key < (causal ? row + 1 : first + length); key++) {
      const float *query = &q[row * HEAD], *values = &v[key * HEAD];
      float weight =
          std::exp(std::inner_product(query, query + HEAD, &k[key * HEAD], 0.0F) / std::sqrt((float)HEAD));
      total += weight;
      for (int i = 0; i < HEAD; i++) sums[i] += weight * values[i];
    }
    for (int i = 0; i < HEAD; i++) sums[i] /= total;
  }
  return out;
}

TEST_F(Calibration, Attention) {
  read("attention.ptx");
  if (variants.empty()) return;
  int heads = 2, length = 377, count = heads * length * HEAD, seed = 0;
  Halves q = numbers(count, 32, 0.125F), k = numbers(count, 32, 0.0625F), v = numbers(count, 32, 0.03125F);
  const std::vector<float> expected[] = {attend(widen(q), widen(k), widen(v), length, false),
                                         attend(widen(q), widen(k), widen(v), length, true)};
  for (const Variant &variant : variants)
    for (int run = 0; run < 3; run++) {
      SCOPED_TRACE(variant.name + ", seed " + std::to_string(seed));
      use_seed(seed++);
      unsigned keys = variant.arguments[0];
      DeviceAddress o = allocate(count * 2);
      DriverTensorMap maps[] = {
          dense(upload(q), heads, length, HEAD, 128), dense(upload(k), heads, length, HEAD, keys),
          dense(upload(v), heads, length, HEAD, keys), dense(o, heads, length, HEAD, 64)};
      Shape shape = {run ? 3U : 7U, 384, 32768 + 8 * keys * HEAD + (keys > 128 ? 16384 : 32768) + 128};
      ASSERT_EQ(launch(ptx, variant.name, shape, {maps, maps + 1, maps + 2, maps + 3, &heads, &length}), "");
      std::vector<float> got = widen(download<uint16_t>(o, count));
      // Weights and results are each rounded to 11 bits, and no value is over 1.
      for (int i = 0; i < count; i++) ASSERT_NEAR(got[i], expected[variant.arguments[1]][i], 0x1p-10) << i;
    }
}

TEST_F(Calibration, Window) {
  read("window.ptx");
  constexpr int ROWS = 128, COLUMNS = 64, TALL = 200;
  Halves in = numbers(TALL * COLUMNS, 100, 1);
  auto window = [&](DeviceAddress base) {
    return tensor_map(base - ROWS * COLUMNS * 2, {COLUMNS, ROWS, 1U << 31}, {COLUMNS * 2, COLUMNS * 2},
                      {COLUMNS, ROWS, 1}, MAP_SWIZZLE_128B);
  };
  int seed = 0;
  for (const Variant &variant : variants)
    for (auto [first, count] : {std::pair{0, 0}, {0, 1}, {0, 128}, {5, 77}, {72, 128}, {199, 1}, {200, 0}}) {
      use_seed(seed++);
      Halves out(in.size(), 7), box(ROWS * COLUMNS);
      DeviceAddress device_out = upload(out), device_box = allocate(box.size() * 2);
      DriverTensorMap maps[] = {window(upload(in)), window(device_out),
                                dense(device_box, 1, ROWS, COLUMNS, ROWS)};
      ASSERT_EQ(launch(ptx, variant.name, {1, 1, ROWS * COLUMNS * 2 + 8},
                       {maps, maps + 1, maps + 2, &first, &count}),
                "");
      std::copy_n(in.begin() + first * COLUMNS, count * COLUMNS, out.begin() + first * COLUMNS);
      std::copy_n(in.begin() + first * COLUMNS, count * COLUMNS, box.begin());
      EXPECT_TRUE(download<uint16_t>(device_out, out.size()) == out);
      EXPECT_TRUE(download<uint16_t>(device_box, box.size()) == box);
    }
}

} // namespace
