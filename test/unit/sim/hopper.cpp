// TMA and wgmma. Expected layouts are spelt out here from the PTX manual, not taken from the simulator.
#include "test/unit/sim/harness.h"

#include <cstring>
#include <numeric>

namespace {

using Bytes = std::vector<uint8_t>;

constexpr unsigned SHARED_BYTES = 32768;

size_t swizzle(size_t offset, size_t width) { return offset ^ (offset / 128 % (width / 16) * 16); }

// Moves all of shared memory to or from the `image` parameter, which has 8 bytes more for a barrier.
const std::string fill_shared = R"(
  ld.param.b64 %d0, [image]; setp.eq.u32 %p0, %t, 0; @!%p0 bra FILLING;
  mbarrier.init.shared.b64 [%s+32768], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%s+32768], 32768;
  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%d0], 32768, [%s+32768];
  FILLING: bar.sync 0;
  { .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%s+32768], 0; @!p bra W; }
)";

const char *const map_parameters = ".param .align 64 .b8 map[128], .param .b64 image";

class Tma : public Sim {
protected:
  Bytes load(DriverTensorMap map, const std::string &rank, const std::string &corner, unsigned bytes) {
    std::string size = std::to_string(bytes), body = R"(
      cvta.param.u64 %d1, map; prefetch.tensormap [%d1]; ld.param.b64 %d0, [image];
      createpolicy.fractional.L2::evict_first.b64 %d2, 1.0;
      mbarrier.init.shared.b64 [%s+32768], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%s+32768], )";
    body += size + "; cp.async.bulk.tensor." + rank +
            ".shared::cluster.global.tile.mbarrier::complete_tx::bytes.L2::cache_hint [%s], [%d1, {" +
            corner +
            "}], [%s+32768], %d2; W: mbarrier.try_wait.parity.shared.b64 %p0, [%s+32768], 0; @!%p0 bra W;"
            "cp.async.bulk.global.shared::cta.bulk_group [%d0], [%s], " +
            size + "; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    DeviceAddress image = allocate(bytes);
    report = launch(kernel_ptx(map_parameters, body), "k", {1, 1, SHARED_BYTES + 8}, {&map, &image});
    return download<uint8_t>(image, bytes);
  }

  void store(DriverTensorMap map, const std::string &corner) {
    DeviceAddress image = upload(Bytes(SHARED_BYTES, 1));
    std::string body =
        fill_shared + "cvta.param.u64 %d1, map; cp.async.bulk.tensor.2d.global.shared::cta.bulk_group" +
        "[%d1, {" + corner + "}], [%s]; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;";
    report = launch(kernel_ptx(map_parameters, body), "k", {1, 1, SHARED_BYTES + 8}, {&map, &image});
  }

  std::string report;
};

TEST_F(Tma, SwizzlesAndFillsWithZeros) {
  Bytes matrix(20 * 112);
  for (size_t i = 0; i < matrix.size(); i++) matrix[i] = 1 + i % 251;
  for (MapSwizzle mode : {MAP_SWIZZLE_NONE, MAP_SWIZZLE_32B, MAP_SWIZZLE_64B, MAP_SWIZZLE_128B}) {
    unsigned width = 16 << mode;
    Bytes expected(24 * width);
    for (unsigned row = 2; row < 22; row++)
      for (unsigned column = 0; column < width && 16 + column < 101; column++)
        expected[swizzle(row * width + column, width)] = matrix[(row - 2) * 112 + 16 + column];
    DriverTensorMap map = tensor_map(upload(matrix), {101, 20}, {112}, {width, 24}, mode, MAP_UINT8);
    EXPECT_EQ(load(map, "2d", "16, -2", expected.size()), expected) << report;
  }
}

TEST_F(Tma, WalksFiveDimensions) {
  std::vector<uint64_t> tensor(2 * 3 * 3 * 3 * 3), expected;
  std::iota(tensor.begin(), tensor.end(), 1);
  for (int plane = 1; plane < 3; plane++)
    for (int row = 0; row < 2; row++)
      for (int column = 0; column < 2; column++)
        expected.push_back(tensor[column + 2 * row + 6 + 36 + 54 * plane]);
  DriverTensorMap map = tensor_map(upload(tensor), {2, 3, 3, 3, 3}, {16, 48, 144, 432}, {2, 2, 1, 1, 2},
                                   MAP_SWIZZLE_NONE, MAP_UINT64);
  EXPECT_EQ(memcmp(load(map, "5d", "0, 0, 1, 2, 1", 64).data(), expected.data(), 64), 0) << report;
}

TEST_F(Tma, AStoreClipsRowsExactlyAndColumnsBy16Bytes) {
  DeviceAddress matrix = upload(Bytes(4 * 64));
  store(tensor_map(matrix, {9, 3}, {64}, {32, 8}, MAP_SWIZZLE_NONE), "0, 1");
  Bytes expected(4 * 64);
  for (int row = 1; row < 3; row++) std::fill_n(expected.begin() + row * 64, 32, 1);
  EXPECT_EQ(download<uint8_t>(matrix, expected.size()), expected) << report;
}

TEST_F(Tma, ChecksTheBytesThatItTouches) {
  DriverTensorMap map = tensor_map(allocate(4 * 16), {8, 1000}, {16}, {8, 2}, MAP_SWIZZLE_NONE);
  load(map, "2d", "0, 2", 32);
  EXPECT_EQ(report, "");
  load(map, "2d", "0, 3", 32);
  EXPECT_TRUE(mentions(report, {"out of bounds", "offset 64 of an allocation of 64 bytes"}));
  load(map, "2d", "1, 0", 32);
  EXPECT_TRUE(mentions(report, {"misaligned", "column 1"}));
  load(map, "3d", "0, 0, 0", 32);
  EXPECT_TRUE(mentions(report, {"has rank 2"}));
  store(map, "0, -1");
  EXPECT_TRUE(mentions(report, {"may not be negative"}));
}

struct Product {
  const char *result, *factor;
  unsigned columns, swizzle;
  bool mn_major, a_in_registers;
};

// From -2 to 2.
int element(unsigned line, unsigned k, unsigned salt) {
  return (int)((line * 7 + k * k * 3 + line * k + salt) % 5) - 2;
}

uint32_t encode(const std::string &type, int value) {
  float real = (float)value;
  uint32_t single;
  memcpy(&single, &real, 4);
  if (type == "f16") return bits_of_half(real);
  if (type == "bf16") return single >> 16;
  if (type == "e5m2") return bits_of_half(real) >> 8;
  if (type == "e4m3") return value ? (value < 0 ? 0x80 : 0) | (0x30 + 8 * std::abs(value)) : 0;
  return type[0] == 's' ? value : single;
}

class Wgmma : public Sim {
protected:
  static constexpr unsigned B_START = 8192, A_FRAGMENTS = 30720;
  Product p;
  unsigned size, depth;
  Bytes image;

  void put(size_t offset, int value) {
    uint32_t bits = encode(p.factor, value);
    memcpy(&image[offset], &bits, size);
  }

  // Packs an operand densely, and returns its descriptor's strides and swizzle.
  uint64_t lay_out(unsigned start, unsigned lines, unsigned salt) {
    uint64_t w = p.swizzle, leading = w == 16 ? 128 : 16 * w, stride = w == 16 ? 256 : 8 * w;
    for (unsigned line = 0; line < lines; line++)
      for (unsigned k = 0; k < depth; k++) {
        size_t across = line * size, along = k * size, offset = line / 8 * stride + line % 8 * w + along;
        if (w == 16) offset = line / 8 * stride + line % 8 * 16 + along / 16 * leading + along % 16;
        if (p.mn_major) offset = across / w * leading + across % w + k / 8 * stride + k % 8 * w;
        if (p.mn_major && w == 16) offset = across / 16 * stride + across % 16 + k / 8 * leading + k % 8 * 16;
        put(start + swizzle(offset, w), element(line, k, salt));
      }
    uint64_t mode = w == 16 ? 0 : 3 - w / 64;
    return mode << 62 | stride / 16 << 32 | leading / 16 << 16 | start / 16;
  }

  void lay_out_fragments() {
    for (unsigned t = 0; t < 128; t++)
      for (unsigned byte = 0; byte < 16; byte += size)
        put(A_FRAGMENTS + t * 16 + byte, element(t / 32 * 16 + t % 32 / 4 + byte / 4 % 2 * 8,
                                                 (byte / 8 * 16 + t % 4 * 4 + byte % 4) / size, 0));
  }

  std::string instruction(const std::string &registers, const char *keep) const {
    std::string text = "wgmma.mma_async.sync.aligned.m64n" + std::to_string(p.columns) + "k" +
                       std::to_string(depth) + "." + p.result + "." + p.factor + "." + p.factor + " {" +
                       registers + "}, " + (p.a_in_registers ? "{%r190, %r191, %r192, %r193}" : "%d1") +
                       ", %d2, " + keep;
    if (p.result[0] != 's') text += ", 1, 1";
    for (int i = p.a_in_registers; size == 2 && i < 2; i++) text += p.mn_major ? ", 1" : ", 0";
    return text + ";\n";
  }

  // Multiplies twice: once over the poisoned accumulator, and once adding to it.
  std::string body(unsigned count) {
    std::string registers = "%r0", stores;
    for (unsigned i = 1; i < count; i++) registers += ", %r" + std::to_string(i);
    for (unsigned i = 0; i < count; i++)
      stores += "st.b32 [%d3+" + std::to_string(4 * i) + "], %r" + std::to_string(i) + ";";
    return fill_shared + "shr.u32 %r190, %s, 4; cvt.u64.u32 %d0, %r190; add.u64 %d1, %d0, " +
           std::to_string(lay_out(0, 64, 0)) + "; add.u64 %d2, %d0, " +
           std::to_string(lay_out(B_START, p.columns, 1)) +
           "; mad.lo.u32 %r190, %t, 16, %s; ld.shared.v4.b32 {%r190, %r191, %r192, %r193}, [%r190+30720];"
           "wgmma.fence.sync.aligned;" +
           instruction(registers, "0") + instruction(registers, "1") +
           "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
           "ld.param.b64 %d3, [out]; mad.wide.u32 %d3, %t, " +
           std::to_string(4 * count) + ", %d3;" + stores;
  }

  uint32_t expected(unsigned t, unsigned i) const {
    int sum = 0;
    for (unsigned k = 0; k < depth; k++)
      sum += element(t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8, k, 0) *
             element(i / 4 * 8 + t % 4 * 2 + i % 2, k, 1);
    return encode(p.result, 2 * sum);
  }

  void check(Product product) {
    p = product;
    size = strchr(p.factor, '6') ? 2 : 1 + 3 * (p.factor[0] == 't');
    depth = 32 / size;
    image.assign(SHARED_BYTES + 16384, 0xff);
    lay_out_fragments();
    bool packed = !strcmp(p.result, "f16");
    unsigned count = p.columns / (packed ? 4 : 2);
    std::string ptx = kernel_ptx(".param .b64 image, .param .b64 out", body(count));
    DeviceAddress shared = upload(image), out = allocate(128 * count * 4);
    ASSERT_EQ(launch(ptx, "k", {1, 128, SHARED_BYTES + 8}, {&shared, &out}), "");
    std::vector<uint32_t> got = download<uint32_t>(out, 128 * count);
    for (unsigned t = 0; t < 128; t++)
      for (unsigned i = 0; i < count; i++)
        ASSERT_EQ(got[t * count + i],
                  packed ? expected(t, 2 * i) | expected(t, 2 * i + 1) << 16 : expected(t, i))
            << instruction("", "1") << "swizzle " << p.swizzle << ", thread " << t << ", register " << i;
  }
};

TEST_F(Wgmma, EveryLayout) {
  for (unsigned width : {16, 32, 64, 128})
    for (bool mn_major : {false, true})
      for (bool in_registers : {false, true}) check({"f32", "f16", 136, width, mn_major, in_registers});
}

TEST_F(Wgmma, EveryType) {
  for (bool in_registers : {false, true}) {
    for (const char *factor : {"bf16", "tf32", "e4m3", "e5m2"})
      check({"f32", factor, 24, 128, false, in_registers});
    check({"f16", "f16", 8, 64, false, in_registers});
    check({"s32", "s8", 256, 32, false, in_registers});
  }
}

} // namespace
