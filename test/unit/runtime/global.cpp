// Launches of a __global__ kernel on a GPU: what Tawa takes, and what it leaves to CUDA.
#include "test/unit/runtime/mock.h"

extern "C" {
#include "runtime/global.h"
}

#include <array>
#include <new>

namespace {

// kernel(struct { short unused, n; } sizes, float *Y)
struct Global : MockTest {
  alignas(TawaGlobalKernel) std::array<char, sizeof(TawaGlobalKernel) + (2 * sizeof(TawaSlot))> storage{};
  TawaGlobalKernel *global =
      new (storage.data()) TawaGlobalKernel{&object, 1024, {0, 4, 0}, {INT32_MAX, INT32_MAX, INT32_MAX}, 0};
  void *y = allocate(4096);
  std::string error;

  Global() {
    global->slots[0] = {0, 2, 2};
    global->slots[1] = {1, 0, 8};
    use_plan(R"((parameter "n" i16) (parameter "Y" ptr) (parameter "gx" i32) (parameter "gy" i32)
      (parameter "gz" i32) (parameter "bx" i32) (parameter "by" i32) (parameter "bz" i32)
      (require (slt a0 100) "n < 100") (write a1 f32 (span a0 4)) (launch "only" (blocks 1) (threads 128)))");
    loops = [](const uint64_t *) {};
    stream = pointer<DriverStream>(0x77);
    contexts = {1};
  }

  Outcome launch(short n, std::array<uint32_t, 3> grid, std::array<uint32_t, 3> block) {
    std::array<short, 2> sizes{-1, n};
    std::array<void *, 2> arguments{sizes.data(), static_cast<void *>(&y)};
    GlobalLaunch launch{global, grid.data(), block.data(), arguments.data(), 0};
    Failure failure{};
    Call call{};
    call.device = &device, call.stream = stream, call.failure = &failure;
    Outcome outcome = global_launch_run(&launch, call);
    error = failure.text ? failure.text : "";
    failure_clear(&failure);
    return outcome;
  }
};

TEST_F(Global, GoesToItsStreamWithItsDimensionsAndNeverWaits) {
  ASSERT_EQ(launch(9, {1, 2, 3}, {5, 4, 6}), OUTCOME_RAN);
  EXPECT_EQ(launches.at(0).arguments, (Arguments{9, slot(y), 1, 2, 3, 5, 4, 6}));
  EXPECT_EQ(launches[0].stream, stream);
  calls.clear();
  y = allocate(4096, MEMORY_PINNED_HOST);
  ASSERT_EQ(launch(9, {1, 1, 1}, {1, 4, 1}), OUTCOME_RAN);
  EXPECT_EQ(calls, (std::vector<std::string>{"locate", "current", "id", "launch"}));
  EXPECT_EQ(launches.at(1).arguments[1], slot(y));
}

TEST_F(Global, LeavesToCudaWhatItWasNotCompiledFor) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(launch(100, {1, 1, 1}, {1, 4, 1}), OUTCOME_LEFT_TO_CUDA);
  EXPECT_EQ(launch(9, {1, 1, 1}, {1, 8, 1}), OUTCOME_LEFT_TO_CUDA);
  EXPECT_EQ(launch(9, {1U << 30U, 1, 1}, {2, 4, 1}), OUTCOME_LEFT_TO_CUDA);
  std::string notice = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(says(notice, "f runs as it was written, without Tawa: the launch condition 'n < 100'"));
  EXPECT_EQ(notice.find('\n'), notice.size() - 1);
  EXPECT_TRUE(launches.empty());
  EXPECT_EQ(error, "");
}

TEST_F(Global, LeavesAllToCudaOnAnotherGpu) {
  device.kind = DEVICE_CPU;
  device.is_fallback = true;
  EXPECT_EQ(launch(9, {1, 1, 1}, {1, 4, 1}), OUTCOME_LEFT_TO_CUDA);
}

TEST_F(Global, RefusesANullOutput) {
  y = nullptr;
  EXPECT_EQ(launch(9, {1, 1, 1}, {1, 4, 1}), OUTCOME_FAILED);
  EXPECT_TRUE(says(error, "f.c:3:1: f: 'Y' is null"));
}

} // namespace
