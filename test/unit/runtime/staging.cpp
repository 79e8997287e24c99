// Calls on host pointers, and TAWA_CHECK.
#include "test/unit/runtime/mock.h"

#include <algorithm>
#include <cmath>
#include <sys/mman.h>

namespace {

using Floats = std::vector<float>;
constexpr int page_floats = 1024;

// Address space in which only the chosen pages may be touched.
struct Pages {
  size_t bytes;
  float *floats;

  Pages(size_t count, const std::vector<size_t> &usable)
      : bytes(count * 4096),
        floats(static_cast<float *>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    for (size_t page : usable) protect(page, PROT_READ | PROT_WRITE);
  }
  ~Pages() { munmap(floats, bytes); }
  void protect(size_t page, int rights) const {
    EXPECT_EQ(mprotect(floats + page * page_floats, 4096, rights), 0);
  }
};

using Staging = DoublingTest;

TEST_F(Staging, CopiesTightlyAndKeepsAlignment) {
  Pages x(1, {0}), y(1, {0});
  std::fill_n(x.floats, page_floats, 3.0F);
  ASSERT_EQ(run(2, 3, x.floats + 65, 10, y.floats + 3, 4), "");
  EXPECT_EQ(Floats(y.floats + 2, y.floats + 11), (Floats{0, 6, 6, 6, 0, 6, 6, 6, 0}));
  EXPECT_EQ(launches.at(0).arguments[2] % 256, 4U);
  EXPECT_EQ(launches[0].arguments[4] % 256, 12U);
  std::sort(allocations.begin(), allocations.end());
  EXPECT_EQ(allocations, (std::vector<size_t>{12 + 7 * 4, 4 + 13 * 4}));
  EXPECT_TRUE(memory.empty());
}

TEST_F(Staging, ConditionsAndMapsSeeDeviceAddresses) {
  Floats x = counting(1), y(1);
  use_forms("(launch \"only\" (when (ne a2 " + std::to_string(slot(x.data())) +
            R"() "moved") (blocks 1) (threads 1)
    (map (base a2) (element 4) (dimension 1 0 4) (dimension 1 16 1))))");
  map_count = 1;
  ASSERT_EQ(run(1, 1, x.data(), 1, y.data(), 1), "");
  EXPECT_EQ(launches.at(0).maps[0].base, launches[0].arguments[2]);
}

TEST_F(Staging, NeverTouchesTheGapsBetweenRows) {
  Pages x(5, {1, 3}), y(5, {1, 3});
  x.floats[page_floats] = 1;
  x.floats[4 * page_floats - 1] = 2;
  ASSERT_EQ(run(2, page_floats, x.floats + page_floats, 2 * page_floats, y.floats + 3 * page_floats,
                -2 * page_floats),
            "");
  EXPECT_EQ(y.floats[3 * page_floats], 2);
  EXPECT_EQ(y.floats[2 * page_floats - 1], 4);
}

TEST_F(Staging, ReachesPastTwoToThe31Elements) {
  constexpr size_t stride = size_t(1) << 30, pages = stride / page_floats;
  Pages x(2 * pages + 1, {0, pages, 2 * pages});
  x.floats[2 * stride] = 21;
  Floats y(3);
  ASSERT_EQ(run(3, 1, x.floats, stride, y.data(), 1), "");
  EXPECT_EQ(y, (Floats{0, 0, 42}));
}

TEST_F(Staging, InterleavedViewsShareACopyAndOnlyTheOutputReturns) {
  Floats both = counting(8);
  kernel = [&](const uint64_t *a) {
    loops(a);
    both[2] = -1; // another thread's store between the output's rows
  };
  ASSERT_EQ(run(4, 1, both.data(), 2, both.data() + 1, 2), "");
  EXPECT_EQ(both, (Floats{1, 2, -1, 6, 5, 10, 7, 14}));
  EXPECT_EQ(allocations.size(), 1U);
}

TEST_F(Staging, UpdatesInPlace) {
  Floats x = counting(4);
  ASSERT_EQ(run(2, 2, x.data(), 2, x.data(), 2), "");
  EXPECT_EQ(x, (Floats{2, 4, 6, 8}));
}

TEST_F(Staging, FindsAnOverlapThatOnlyEnumerationShows) {
  Floats x = counting(32);
  EXPECT_TRUE(says(run(5, 1, x.data(), 5, x.data() + 1, 7), "do not overlap"));
  EXPECT_EQ(x, counting(32));
}

TEST_F(Staging, ManagedMemoryIsTheDevicesAndPinnedIsTheHosts) {
  auto *managed = static_cast<float *>(allocate(4, MEMORY_PINNED_HOST, 0, true));
  auto *pinned = static_cast<float *>(allocate(4, MEMORY_PINNED_HOST));
  *pinned = 4;
  ASSERT_EQ(run(1, 1, pinned, 1, managed, 1), "");
  EXPECT_EQ(*managed, 8);
  EXPECT_NE(launches.at(0).arguments[2], slot(pinned));
  EXPECT_EQ(launches[0].arguments[4], slot(managed));
}

TEST_F(Staging, EachDriverFailureIsReportedAndLosesNothing) {
  Floats x = counting(6), y(6);
  contexts = {1};
  for (failing_call = 0;; failing_call++) {
    use_forms(R"((launch "only" (blocks 1) (resident) (threads 1)
      (map (base a2) (element 4) (dimension 1 0 4) (dimension 1 16 1))))");
    calls.clear();
    size_t held = memory.size();
    std::string error = run(2, 3, x.data(), 3, y.data(), 3);
    if (failing_call >= calls.size()) break;
    EXPECT_TRUE(says(error, "injected\nfault")) << calls[failing_call];
    EXPECT_EQ(y, Floats(6)) << calls[failing_call];
    EXPECT_EQ(memory.size(), held + (calls[failing_call] == "release"));
  }
  EXPECT_GT(failing_call, 20U);
  EXPECT_EQ(y[5], 12);
}

// Y[i] = X[index[i]] where i < n and index[i] >= 0, for i < 4.
struct Gathering : MockTest {
  Gathering() {
    use_plan(R"((parameter "n" i32) (parameter "index" ptr) (parameter "X" ptr) (parameter "Y" ptr)
      (let v0 (slt i0 a0)) (let v1 (load.i32 a1 (mul i0 4) v0)) (let v2 (and.1 v0 (sle 0 v1)))
      (read a1 i32 (for i0 0 4) (if v0) (at (mul i0 4)))
      (read a2 f32 (for i0 0 4) (if v2) (at (mul v1 4)))
      (write a3 f32 (for i0 0 4) (if v2) (at (mul i0 4)))
      (launch "only" (blocks 1) (threads 1)))");
    loops = [](const uint64_t *a) {
      for (uint64_t i = 0; i < a[0]; i++)
        if (int at = pointer<int>(a[1])[i]; at >= 0) pointer<float>(a[3])[i] = pointer<float>(a[2])[at];
    };
    x.floats[2 * page_floats] = 7;
    x.floats[1] = 9;
  }
  Pages x{3, {0, 2}};
  Floats y = Floats(4, -1);
  std::vector<int> indices{2 * page_floats, -5, 1};
};

TEST_F(Gathering, LoadsOfIndicesHonourTheirGuards) {
  Pages page(2, {0});
  int *index = reinterpret_cast<int *>(page.floats + page_floats) - 3;
  std::copy(indices.begin(), indices.end(), index);
  ASSERT_EQ(call({3, slot(index), slot(x.floats), slot(y.data())}), "");
  EXPECT_EQ(y, (Floats{7, -1, 9, -1}));
  EXPECT_EQ(call({0, 0, 0, slot(y.data())}), "");
  EXPECT_TRUE(says(call({1, 0, slot(x.floats), slot(y.data())}), "'index' is null"));
}

TEST_F(Gathering, TheIndicesMayBeOnTheDevice) {
  int *index = static_cast<int *>(allocate(12));
  std::copy(indices.begin(), indices.end(), index);
  ASSERT_EQ(call({3, slot(index), slot(x.floats), slot(y.data())}), "");
  EXPECT_EQ(y, (Floats{7, -1, 9, -1}));
}

TEST_F(Gathering, DevicePointersNeedNoIndices) {
  ASSERT_EQ(call({3, slot(allocate(12)), slot(allocate(4)), slot(allocate(16))}), "");
  EXPECT_EQ(count("copy") + count("synchronize") + count("allocate"), 0);
}

TEST_F(Staging, AnInexactFootprintMayBeUnmappedOrReadOnlyWhereTheCLeavesIt) {
  use_plan(
      R"((parameter "Y" ptr) (write a0 f32 (span 3072 4) (inexact)) (launch "only" (blocks 1) (threads 1)))");
  Pages y(3, {0, 1});
  y.floats[page_floats] = 5;
  y.protect(1, PROT_READ);
  loops = [](const uint64_t *a) { pointer<float>(a[0])[1] = pointer<float>(a[0])[page_floats]; };
  ASSERT_EQ(call({slot(y.floats)}), "");
  EXPECT_EQ(y.floats[1], 5);
}

TEST_F(Staging, AnUnknownFootprintNeedsDeviceMemory) {
  use_plan(R"((parameter "X" ptr) (read a0 f32 (unknown)) (launch "only" (blocks 1) (threads 1)))");
  loops = nullptr;
  Floats x(1);
  EXPECT_TRUE(says(call({slot(x.data())}), "only the kernel knows which elements of 'X'"));
  EXPECT_EQ(call({slot(allocate(4))}), "");
}

struct Checking : DoublingTest {
  Floats x = counting(6), y = Floats(6, -1);

  Checking() { device.check = true; }
  void miscompute(int element, float value) {
    kernel = [=](const uint64_t *a) {
      loops(a);
      pointer<float>(a[4])[element] = value;
    };
  }
  std::string run_on(float *in, float *out) { return run(2, 3, in, 3, out, 3); }
};

TEST_F(Checking, SaysWhereItRanAndTheError) {
  miscompute(5, 12.012F);
  testing::internal::CaptureStderr();
  EXPECT_EQ(run_on(x.data(), y.data()), "");
  EXPECT_TRUE(says(testing::internal::GetCapturedStderr(),
                   "f ran on the GPU and agrees with its C loops: error 1.0e-03 over 6 values"));
  EXPECT_EQ(y[5], 12.012F);
}

TEST_F(Checking, AMismatchLeavesHostOutputsUntouched) {
  for (float wrong : {10.1F, NAN, INFINITY}) {
    miscompute(4, wrong);
    std::string error = run_on(x.data(), y.data());
    EXPECT_TRUE(says(error, "element 4 of 'Y' is"));
    EXPECT_TRUE(says(error, "on the GPU, but 10 by the C loops"));
    EXPECT_EQ(y, Floats(6, -1));
  }
}

TEST_F(Checking, AMismatchRestoresDeviceOutputs) {
  float *both = device_floats(6);
  std::copy(x.begin(), x.end(), both);
  miscompute(0, 3);
  EXPECT_TRUE(says(run_on(both, both), "element 0 of 'Y' is 3"));
  EXPECT_EQ(Floats(both, both + 6), x);
  kernel = nullptr;
  EXPECT_EQ(run_on(both, both), "");
  EXPECT_EQ(both[5], 12);
}

TEST_F(Checking, NanAndInfinityAgreeWithThemselvesAndHideNothing) {
  x[0] = NAN;
  x[1] = INFINITY;
  miscompute(0, -NAN);
  EXPECT_EQ(run_on(x.data(), y.data()), "");
  miscompute(2, 7);
  EXPECT_TRUE(says(run_on(x.data(), y.data()), "element 2"));
}

TEST_F(Checking, ToleranceFollowsTheElementType) {
  struct Case {
    const char *type;
    uint16_t wanted, near, far;
  };
  for (Case c :
       {Case{"f16", 0x3c00, 0x3c02, 0x3c10}, Case{"f16", 0x7bff, 0x7c00, 0xfc00}, Case{"f16", 1, 2, 0x20},
        Case{"bf16", 0x3f80, 0x3f81, 0x3f84}, Case{"i16", 30000, 30000, 30001}}) {
    use_plan(std::string(R"((parameter "Y" ptr) (launch "only" (blocks 1) (threads 1)) (write a0 )") +
             c.type + ")");
    auto store = [](uint16_t bits) { return [=](const uint64_t *a) { *pointer<uint16_t>(a[0]) = bits; }; };
    loops = store(c.wanted);
    kernel = store(c.near);
    EXPECT_EQ(call({slot(y.data())}), "") << c.type;
    kernel = store(c.far);
    EXPECT_TRUE(says(call({slot(y.data())}), "element 0")) << c.type;
  }
}

// One value is an 8-bit step away from the loops', which is allowed; two steps, or all values, are not.
TEST_F(Checking, AFewValuesMayRoundToTheNext8BitFloat) {
  struct Case {
    const char *forms;
    uint8_t one;
  };
  for (Case c : {Case{"(write a0 e4m3 (span 256 1))", 0x78}, Case{"(write a0 e5m2 (span 256 1))", 0x3c}}) {
    use_plan(std::string(R"((parameter "Y" ptr) (launch "only" (blocks 1) (threads 1)) )") + c.forms);
    std::vector<uint8_t> bytes(256);
    auto store = [=](size_t wrong, int by) {
      return [=](const uint64_t *a) {
        for (size_t i = 0; i < 256; i++) pointer<uint8_t>(a[0])[i] = c.one + (i < wrong ? by : 0);
      };
    };
    loops = store(0, 0);
    kernel = store(1, 1);
    EXPECT_EQ(call({slot(bytes.data())}), "") << c.forms;
    kernel = store(1, 2);
    EXPECT_TRUE(says(call({slot(bytes.data())}), "element 0")) << c.forms;
    kernel = store(256, 1);
    EXPECT_TRUE(says(call({slot(bytes.data())}), "element 0")) << c.forms;
  }
}

TEST_F(Checking, RoundingTo8BitsOnTheWayWidensTheLimitOfEachValue) {
  miscompute(0, 2.1F);
  EXPECT_TRUE(says(run_on(x.data(), y.data()), "element 0"));
  use_forms(R"((rounds e4m3) (launch "only" (blocks 1) (threads 1)))");
  miscompute(0, 2.5F);
  EXPECT_EQ(run_on(x.data(), y.data()), "");
  miscompute(0, 4);
  EXPECT_TRUE(says(run_on(x.data(), y.data()), "element 0"));
}

} // namespace
