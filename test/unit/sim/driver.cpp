// What the driver refuses: text that it cannot read, tensor maps, launches and settings.
#include "test/unit/sim/harness.h"

extern "C" {
#include "runtime/sim/context.h"
#include "runtime/sim/graph.h"
}

#include <functional>
#include <thread>

namespace {

using Refusals = Sim;

TEST_F(Refusals, TextThatItCannotRead) {
  const std::pair<const char *, const char *> cases[] = {
      {"frobnicate.b32 %r0;", "PTX line 11: unknown instruction 'frobnicate.b32'"},
      {"add.fancy.s32 %r0, 1, 2;", "unknown instruction 'add.fancy.s32'"},
      {"mul.lo.f32 %r0, %r1, %r2;", "unknown instruction 'mul.lo.f32'"},
      {"add.s32 %r0, 1;", "too few operands"},
      {"add.s32 %r0, 1, 2, 3;", "expected ';'"},
      {"add.s32 5, 1, 2;", "only a register"},
      {"mov.b32 %r0, %nothing;", "unknown register or variable '%nothing'"},
      {"{ L: ret; } bra L;", "unknown label 'L'"},
      {"call vprintf;", "'vprintf' is called"},
      {"ld.v4.b32 {%r0, %r1}, [%d0];", "wrong length"},
      {"setmaxnreg.inc.sync.aligned.u32 100;", "multiple of 8"},
      {"wgmma.mma_async.sync.aligned.m64n12k16.f32.f16.f16 {%r0}, %d0, %d1, 0, 1, 1, 0, 0;", "m64n12k16"},
      {"// tawa.role name=lonely", "lacks 'first_warp='"},
      {"{", "ends too soon"},
      {".reg .b32 %x<3>; mov.b32 %x3, 0;", "unknown register or variable '%x3'"},
      {"mov.b32 %r01, 0;", "unknown register or variable '%r01'"},
      {"mov.b32 %r, 0;", "unknown register or variable '%r'"},
      {".local .align 24 .b8 odd[8];", "a power of two"},
  };
  for (auto [body, phrase] : cases)
    EXPECT_TRUE(mentions(launch(kernel_ptx("", body), "k", {}, {}), {phrase}));
  EXPECT_TRUE(mentions(launch(kernel_ptx("", ""), "other", {}, {}), {"no kernel 'other'"}));
  EXPECT_TRUE(mentions(launch(".entry k { @5 ret; }", "k", {}, {}), {"only a register"}));
  EXPECT_TRUE(mentions(launch(".file 1 \"\n.entry k {}", "k", {}, {}), {"lacks its last quote"}));
}

// At a symbol each, these would take all the memory there is.
TEST_F(Refusals, NotForRegistersThatAreOnlyDeclared) {
  std::string body;
  for (int i = 0; i < 4096; i++) body += ".reg .b32 %v" + std::to_string(i) + "_<1000000>;";
  EXPECT_EQ(launch(kernel_ptx("", body + "mov.b32 %v7_999999, %v8_0;"), "k", {}, {}), "");
}

TEST_F(Refusals, NotForWindowsLineEnds) {
  EXPECT_EQ(
      launch(kernel_ptx("", "// tawa.role name=a first_warp=0 warps=1\r\n/* a\r\n */ mov.b32 %r0,\r\n1;\r"),
             "k", {}, {}),
      "");
}

struct MapRequest {
  uint32_t rank = 2;
  uintptr_t base = 256;
  uint64_t extents[6] = {64, 64}, strides[5] = {128};
  uint32_t box[6] = {64, 8}, steps[6] = {1, 1};
};

TEST_F(Refusals, TensorMaps) {
  auto encode = [&](const std::function<void(MapRequest &)> &change) {
    MapRequest r;
    change(r);
    DriverTensorMap map;
    return text_of(driver.encode_tensor_map(&map, MAP_UINT16, r.rank, (void *)r.base, r.extents, r.strides,
                                            r.box, r.steps, MAP_INTERLEAVE_NONE, MAP_SWIZZLE_128B,
                                            MAP_L2_NONE, MAP_FILL_ZERO));
  };
  EXPECT_EQ(encode([](MapRequest &r) { r.extents[1] = 1ULL << 32; }), "");
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.extents[1] = (1ULL << 32) + 1; }), {"extent 1"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.extents[0] = 0; }), {"extent 0"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.rank = 6; }), {"rank is 6"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.base = 264; }), {"base address"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.strides[0] = 136; }), {"stride 1 is 136"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.strides[0] = -128; }), {"stride 1 is -128"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.box[1] = 257; }), {"box size 1"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.box[0] = 60; }), {"multiple of 16"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.box[0] = 72; }), {"more than its swizzle"}));
  EXPECT_TRUE(mentions(encode([](MapRequest &r) { r.steps[1] = 9; }), {"element stride 1"}));
}

TEST_F(Refusals, Launches) {
  auto run = [&](Shape shape, const char *directives) {
    return launch(kernel_ptx("", "", directives), "k", shape, {});
  };
  EXPECT_EQ(run({8, 1024, 227 * 1024, 8}, ""), "");
  EXPECT_TRUE(mentions(run({0}, ""), {"the grid's x is 0"}));
  EXPECT_TRUE(mentions(run({1, 1025}, ""), {"the block's x is 1025"}));
  EXPECT_TRUE(mentions(run({1, 32, 227 * 1024 + 1}, ""), {"over the limit"}));
  EXPECT_TRUE(mentions(run({3, 32, 0, 2}, ""), {"must divide the grid's 3"}));
  EXPECT_TRUE(mentions(run({16, 32, 0, 16}, ""), {"at most 8"}));
  EXPECT_TRUE(mentions(run({1, 129}, ".maxntid 128"), {"129 threads, but may have 128"}));
  EXPECT_TRUE(mentions(run({1, 64}, ".reqntid 128"), {"requires 128"}));
  EXPECT_TRUE(mentions(run({4, 32, 0, 4}, ".reqnctapercluster 2"), {"requires 2"}));
  EXPECT_TRUE(mentions(run({1, 384}, ".maxnreg 176"), {"384 threads of 176 registers"}));
}

TEST_F(Refusals, SharedMemoryThatWasNotAskedFor) {
  std::string ptx = kernel_ptx("", "");
  ModuleImage image = {nullptr, 0, ptx.c_str()};
  DriverModule *module;
  DriverFunction *function;
  ASSERT_EQ(text_of(driver.module_load(&module, &image)), "");
  ASSERT_EQ(text_of(driver.module_function(&function, module, "k")), "");
  LaunchConfig config = {{1, 1, 1}, {32, 1, 1}, 48 * 1024 + 1, nullptr, nullptr, 0};
  EXPECT_TRUE(
      mentions(text_of(driver.launch(&config, function, nullptr, nullptr)), {"the kernel allows 49152"}));
}

TEST_F(Refusals, CopiesOutsideAnAllocation) {
  char host[32] = {};
  DeviceAddress address;
  ASSERT_EQ(text_of(driver.allocate(&address, 16)), "");
  EXPECT_TRUE(mentions(text_of(driver.copy(address + 1, (DeviceAddress)host, 16, nullptr)), {"offset 1 of"}));
  EXPECT_EQ(driver.release(address + 1), DRIVER_INVALID_VALUE);
  EXPECT_EQ(driver.release(address), DRIVER_SUCCESS);
  EXPECT_TRUE(mentions(text_of(driver.copy((DeviceAddress)host, address, 1, nullptr)), {"in no allocation"}));
}

TEST_F(Refusals, WhatAnotherContextOwns) {
  DeviceAddress address = allocate(4);
  std::string ptx = kernel_ptx(".param .b64 out", "ld.param.b64 %d0, [out]; st.global.b32 [%d0], 1;");
  ASSERT_EQ(launch(ptx, "k", {}, {&address}), "");
  DriverContext *other;
  ASSERT_EQ(text_of(context_create(&other, 0)), "");
  EXPECT_TRUE(mentions(launch(ptx, "k", {}, {&address}), {"loaded in another context"}));
  EXPECT_TRUE(mentions(launch(ptx + "\n", "k", {}, {&address}), {"out of bounds"}));
  ASSERT_EQ(text_of(context_destroy(other)), "");
  EXPECT_TRUE(mentions(text_of(driver.allocate(&address, 4)), {"the context is destroyed"}));
  EXPECT_EQ(text_of(driver.context_pop(nullptr)), "");
}

TEST_F(Refusals, WhatTheModeOfACaptureForbids) {
  struct Case {
    CaptureMode of_capture, of_thread;
    bool is_another_thread, is_forbidden;
  };
  const Case cases[] = {{CAPTURE_GLOBAL, CAPTURE_GLOBAL, true, true},
                        {CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, true, false},
                        {CAPTURE_GLOBAL, CAPTURE_RELAXED, false, false},
                        {CAPTURE_THREAD_LOCAL, CAPTURE_GLOBAL, true, false},
                        {CAPTURE_THREAD_LOCAL, CAPTURE_GLOBAL, false, true},
                        {CAPTURE_RELAXED, CAPTURE_GLOBAL, false, false}};
  auto *stream = reinterpret_cast<DriverStream *>(1);
  for (Case c : cases) {
    DeviceAddress address;
    ASSERT_EQ(text_of(driver.allocate(&address, 4)), "");
    ASSERT_EQ(text_of(capture_begin(stream, c.of_capture)), "");
    auto release = [&] {
      driver.exchange_capture_mode(&c.of_thread);
      EXPECT_EQ(driver.release(address) != DRIVER_SUCCESS, c.is_forbidden);
      driver.exchange_capture_mode(&c.of_thread);
    };
    c.is_another_thread ? std::thread(release).join() : release();
    DriverGraph *graph;
    EXPECT_EQ(text_of(capture_end(stream, &graph)),
              c.is_forbidden ? "the capture was broken by an attempt to free memory" : "");
    if (graph) graph_drop_reference(graph);
  }
}

TEST_F(Refusals, MachinesThatItCannotPresent) {
  const std::pair<const char *, const char *> cases[] = {
      {"TAWA_SIM_GPUS", "9"},       {"TAWA_SIM_GPUS", "9.0,"},
      {"TAWA_SIM_GPUS", "9.0 8.0"}, {"TAWA_SIM_GPUS", "9.0,9.0,9.0,9.0,9.0,9.0,9.0,9.0,9.0"},
      {"TAWA_SIM_DRIVER", "12"},    {"TAWA_SIM_MEMORY", "1G"}};
  for (auto [name, value] : cases) {
    setenv(name, value, 1);
    EXPECT_TRUE(mentions(text_of(driver.init(0)), {name, value}));
    unsetenv(name);
  }
}

TEST_F(Refusals, Settings) {
  int count = 0;
  setenv("TAWA_SIM_SMS", "3", 1);
  EXPECT_EQ(driver.device_attribute(&count, DEVICE_MULTIPROCESSOR_COUNT, 0), DRIVER_SUCCESS);
  EXPECT_EQ(count, 3);
  setenv("TAWA_SIM_SMS", "0", 1);
  EXPECT_TRUE(mentions(text_of(driver.init(0)), {"TAWA_SIM_SMS is '0'"}));
  unsetenv("TAWA_SIM_SMS");
  for (const char *seed : {"-1", "3x", "99999999999999999999"}) {
    setenv("TAWA_SIM_SEED", seed, 1);
    EXPECT_TRUE(mentions(text_of(driver.init(0)), {"TAWA_SIM_SEED", seed}));
  }
}

} // namespace
