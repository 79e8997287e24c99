// Calls on device pointers: variants, grids, tensor maps, contexts and refusals.
#include "test/unit/runtime/mock.h"

#include <thread>

namespace {

struct Launching : DoublingTest {
  float *x = device_floats(4096), *y = device_floats(4096);
};

TEST_F(Launching, AWarmCallOnlyEnqueues) {
  use_forms(R"((launch "only" (blocks a0) (resident) (threads 384) (shared 1000)))");
  stream = pointer<DriverStream>(0x77);
  contexts = {1};
  ASSERT_EQ(run(3, 4, x, 4, y, 4), "");
  calls.clear();
  ASSERT_EQ(run(3, 4, x, 4, y, 4), "");
  EXPECT_EQ(calls, (std::vector<std::string>{"locate", "locate", "current", "id", "launch"}));
  const MockLaunch &launch = launches.at(1);
  EXPECT_EQ(launch.arguments, (Arguments{3, 4, slot(x), 4, slot(y), 4}));
  EXPECT_EQ(std::tuple(launch.blocks, launch.threads, launch.shared_bytes, launch.cluster, launch.stream),
            std::tuple(3U, 384U, 1000U, 0U, stream));
}

TEST_F(Launching, SizesTakenInTurnEachGetTheirOwnValues) {
  use_forms(R"((launch "only" (blocks (add (mul a0 a1) (udiv (and a2 4) 4))) (threads 1)))");
  for (int sizes : {3, 20}) // fewer than are remembered, and more
    for (int call = 0; call < 3 * sizes; call++) {
      int rows = 1 + (call % sizes);
      const float *from = x + (call % 2);
      ASSERT_EQ(run(rows, 4, from, 4, y, 4), "");
      EXPECT_EQ(launches.back().blocks, (4 * rows) + ((slot(from) & 4) / 4));
    }
}

TEST_F(Launching, TakesTheFirstVariantWhoseStepsAllHold) {
  use_forms(R"(
    (launch "rest" (variant 1) (when (slt a0 9) "M < 9") (blocks 1) (threads 1))
    (launch "second" (step 1) (when (eq a1 4) "N == 4") (blocks 1) (threads 1))
    (launch "first" (when (eq a0 2) "M == 2") (blocks 1) (threads 1)))");
  ASSERT_EQ(run(2, 4, x, 4, y, 4) + run(2, 3, x, 4, y, 4), "");
  ASSERT_EQ(launches.size(), 3U);
  EXPECT_EQ(launches[0].entry + launches[1].entry + launches[2].entry, "firstsecondrest");
  EXPECT_TRUE(
      says(run(9, 4, x, 4, y, 4), "f.c:3:1: f: the launch condition 'M < 9' does not hold for M = 9, N = 4"));
}

TEST_F(Launching, LetsAMapStrayOnlyWithinWhatIsMapped) {
  use_forms(R"(
    (launch "whole" (blocks 1) (threads 1) (map (usable 0) (base a2) (element 4) (strays) (dimension a3 0 8)))
    (launch "guarded" (variant 1) (blocks 1) (threads 1)))");
  float *row = device_floats(16);
  std::vector<float> on_host(4);
  ASSERT_EQ(run(1, 4, row, 16, y, 4), "");
  ASSERT_EQ(run(1, 4, row, 17, y, 4), "");
  memory.at(slot(row)).hole = 32;
  ASSERT_EQ(run(1, 4, row, 16, y, 4), "");
  ASSERT_EQ(run(1, 4, on_host.data(), 1000, y, 4), "");
  std::string taken;
  for (const MockLaunch &launch : launches) taken += launch.entry + " ";
  EXPECT_EQ(taken, "whole guarded guarded whole ");
}

TEST_F(Launching, NamesAFailedRequirementBeforeAnyDriverCall) {
  use_forms(R"((require (sle a1 a5) "ldy >= N") (launch "only" (blocks 1) (threads 1)))");
  std::string error = run(2, 4, x, 4, y, -3);
  EXPECT_TRUE(says(error, "'ldy >= N' does not hold"));
  EXPECT_TRUE(says(error, "ldy = -3"));
  EXPECT_TRUE(calls.empty());
}

TEST_F(Launching, ResidentGridsFitTheGpu) {
  use_forms(R"((launch "only" (blocks (mul a0 a1)) (cluster a1) (resident) (threads 1) (shared 1000)))");
  ASSERT_EQ(run(50, 1, x, 2, y, 2) + run(50, 2, x, 2, y, 2) + run(3, 2, x, 2, y, 2), "");
  EXPECT_EQ(std::pair(launches.at(0).blocks, launches[0].cluster), std::pair(20U, 0U));
  EXPECT_EQ(std::pair(launches.at(1).blocks, launches[1].cluster), std::pair(8U, 2U));
  EXPECT_EQ(launches.at(2).blocks, 6U);
  EXPECT_EQ(count("occupancy"), 2);
}

TEST_F(Launching, RefusesGridsThatCannotRun) {
  use_forms(R"((launch "only" (blocks 1) (resident) (threads 1) (shared 3000)))");
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "no room"));
  use_forms(R"((launch "only" (blocks 3) (cluster 2) (threads 1)))");
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "3 blocks in clusters of 2"));
  use_forms(R"((launch "a" (blocks 1) (threads 1)) (launch "b" (step 1) (blocks 4294967297) (threads 1)))");
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "need 4294967297 blocks"));
  use_forms("");
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "no launch was compiled"));
  EXPECT_TRUE(launches.empty());
}

TEST_F(Launching, EncodesTheMapsThatAreUsable) {
  use_forms(R"((launch "only" (blocks 1) (threads 1)
    (map (usable 0) (base a2) (element 2) (dimension 0 0 8))
    (map (base (add a4 16)) (element 4) (swizzle 64) (dimension a1 0 16) (dimension a0 (mul a5 4) 128))))");
  map_count = 2;
  ASSERT_EQ(run(3, 5, x, 8, y, 12), "");
  EXPECT_EQ(count("encode"), 1);
  EXPECT_EQ(launches.at(0).maps[0].base, 0U);
  const MockMap &map = launches[0].maps[1];
  EXPECT_EQ(
      (Arguments{map.base, map.rank, map.extents[0], map.extents[1], map.stride, map.box[0], map.box[1]}),
      (Arguments{slot(y + 4), 2, 5, 3, 48, 16, 128}));
  EXPECT_EQ(std::tuple(map.type, map.swizzle, map.promotion),
            std::tuple(MAP_UINT32, MAP_SWIZZLE_64B, MAP_L2_128B));
}

TEST_F(Launching, AKernelThatStoresNothingLoadsNothing) {
  use_plan(R"((parameter "n" i32))");
  EXPECT_EQ(call({5}), "");
  EXPECT_EQ(count("load") + count("launch"), 0);
}

TEST_F(Launching, NullIsFineOnlyForAnEmptyFootprint) {
  EXPECT_EQ(run(0, 4, nullptr, 4, nullptr, 4) + run(4, -1, nullptr, 4, nullptr, 4), "");
  EXPECT_TRUE(says(run(1, 1, nullptr, 1, y, 1), "'X' is null, but the loops read it"));
  EXPECT_TRUE(says(run(1, 1, x, 1, nullptr, 1), "'Y' is null, but the loops write it"));
  EXPECT_TRUE(launches.empty());
}

TEST_F(Launching, RefusesMisalignedAndImpossibleFootprints) {
  EXPECT_TRUE(says(run(1, 1, pointer<char>(slot(x) + 2), 1, y, 1), "is not aligned for its 4-byte elements"));
  EXPECT_TRUE(says(run(INT32_MAX, 1, x, INT32_MIN, y, 0), "'X' reaches outside the address space"));
}

TEST_F(Launching, RefusesOverlapButNotInterleavingOrAnUpdateInPlace) {
  const char *overlap = "write elements of 'Y' that they also read through 'X'";
  EXPECT_TRUE(says(run(4, 4, x, 4, x + 15, 4), overlap));
  EXPECT_TRUE(says(run(4, 4, x, 8, x + 10, 8), overlap));
  EXPECT_TRUE(says(run(4, 4, x, 8, x, 4), overlap));
  EXPECT_TRUE(says(run(4, 4, x + 12, -4, x, 4), overlap));
  EXPECT_TRUE(launches.empty());
  EXPECT_EQ(run(4, 4, x, 4, x + 16, 4), "");
  EXPECT_EQ(run(4, 4, x, 8, x + 4, 8), "");
  EXPECT_EQ(run(4, 4, x, 8, x, 8), "");
  EXPECT_EQ(run(1, 4, x, 8, x, 4), "");
}

TEST_F(Launching, TheSameBytesInAnotherOrderAreNoUpdateInPlace) {
  for (const char *read :
       {"(read a0 f32 (span 4 4) (span 4 16))", "(read a0 f32 (span 4 16) (span 4 4) (span 2 0))",
        "(read a0 f32 (store 1) (span 4 16) (span 4 4))", "(read a0 f16 (span 4 16) (span 4 4))",
        "(write a0 f32 (span 4 16) (span 4 4))", "(read a0 f32 (span 4 16) (span 4 4) (late))"}) {
    use_plan(std::string(R"((parameter "X" ptr) (parameter "Y" ptr) (write a1 f32 (span 4 16) (span 4 4)))") +
             read);
    EXPECT_TRUE(says(call({slot(x), slot(x)}), "pass arrays that do not overlap")) << read;
  }
}

TEST_F(Launching, UsesThePrimaryContextOfThePointersAndLeavesIt) {
  void *far_x = allocate(4, MEMORY_DEVICE, 1), *far_y = allocate(4, MEMORY_DEVICE, 1);
  Arguments seen;
  kernel = [&](const uint64_t *) { seen.push_back(contexts.back()); };
  ASSERT_EQ(run(1, 1, far_x, 1, far_y, 1), "");
  ASSERT_EQ(run(1, 1, x, 1, y, 1), "");
  ASSERT_EQ(run(1, 1, far_x, 1, far_y, 1), "");
  EXPECT_EQ(seen, (Arguments{2, 1, 2}));
  EXPECT_TRUE(contexts.empty());
  EXPECT_EQ(std::pair(count("load"), count("retain")), std::pair(2, 2));
  EXPECT_TRUE(says(run(1, 1, x, 1, far_y, 1), "'X' is on GPU 0, but 'Y' is on GPU 1"));
  contexts = {1};
  EXPECT_TRUE(says(run(1, 1, far_x, 1, far_y, 1), "but the thread's context is on GPU 0"));
}

TEST_F(Launching, AThreadWithNoContextWaitsForEachGpuThatItsCallsUsed) {
  void *far = allocate(4, MEMORY_DEVICE, 1);
  ASSERT_EQ(run(1, 1, far, 1, far, 1), "");
  for (bool has_context : {false, true}) {
    if (has_context) contexts = {1};
    Failure failure{};
    ContextScope scope;
    ASSERT_TRUE(device_enter(&device, ANY_GPU, &scope, &failure));
    calls.clear();
    ASSERT_TRUE(device_wait_elsewhere(&device, &scope, &failure));
    EXPECT_EQ(count("synchronize"), has_context ? 0 : 1);
    EXPECT_EQ(contexts, std::vector<uintptr_t>{1});
    ASSERT_TRUE(device_leave(&device, &scope, &failure));
  }
}

TEST_F(Launching, ReloadsInANewContextAtTheOldAddress) {
  ASSERT_EQ(run(1, 1, x, 1, y, 1), "");
  context_generation++;
  ASSERT_EQ(run(1, 1, x, 1, y, 1), "");
  EXPECT_EQ(count("load"), 2);
}

TEST_F(Launching, NeedsComputeCapabilityNine) {
  Failure failure{};
  capabilities = {80, 90};
  ASSERT_TRUE(device_open(&device, &failure));
  EXPECT_EQ(device.default_gpu, 1);
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "GPU 0 has compute capability 8.0"));
  capabilities = {120};
  ASSERT_FALSE(device_open(&device, &failure));
  EXPECT_TRUE(says(failure_text(&failure), "12.0"));
  failure_clear(&failure);
}

TEST_F(Launching, ManyThreadsMakeTheFirstCall) {
  std::vector<std::thread> threads(8);
  for (std::thread &thread : threads) thread = std::thread([&] { EXPECT_EQ(run(1, 1, x, 1, y, 1), ""); });
  for (std::thread &thread : threads) thread.join();
  EXPECT_EQ(std::pair(count("load"), count("launch")), std::pair(1, 8));
}

TEST_F(Launching, TheCpuRunsWhatCDefinesButCannotReachAGpu) {
  device.kind = DEVICE_CPU;
  std::vector<float> host = counting(3);
  ASSERT_EQ(run(1, 2, host.data(), 2, host.data() + 1, 2), "");
  EXPECT_EQ(host, (std::vector<float>{1, 2, 4}));
  EXPECT_TRUE(says(run(1, 1, x, 1, host.data(), 1), "'X' is in a GPU's memory"));
  EXPECT_TRUE(says(run(1, 1, nullptr, 1, host.data(), 1), "'X' is null"));
}

TEST_F(Launching, KeepsNoValueOfAnArgumentThatHasChanged) {
  // The last parameter shares its bit with the first, and is declared after a value that has that bit.
  std::string parameters = R"((parameter "n" i32) (parameter "P" ptr))";
  for (int i = 2; i < 63; i++) parameters += R"((parameter "unused" i32))";
  use_plan(parameters + R"((let v0 (add a0 1)) (parameter "Q" ptr)
                           (launch "f" (blocks (add v0 (add (add a1 0) (add a63 0)))) (threads 1)))");
  loops = nullptr;
  Arguments arguments(64);
  for (unsigned changed : {1, 0, 63, 1}) {
    arguments[changed] += changed + 1;
    EXPECT_EQ(call(arguments), "");
    EXPECT_EQ(launches.back().blocks, 1 + arguments[0] + arguments[1] + arguments[63]);
  }
}

TEST_F(Launching, RefusesANewerObject) {
  object.version = TAWA_TARGETED_OBJECT_VERSION + 1;
  EXPECT_TRUE(says(run(1, 1, x, 1, y, 1), "object has version 4"));
}

} // namespace
