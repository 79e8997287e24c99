// Runs PTX in the simulator through its table of driver functions.
#ifndef TAWA_TEST_SIM_HARNESS_H
#define TAWA_TEST_SIM_HARNESS_H

extern "C" {
#include "runtime/sim/sim.h"
}

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

// Seeds 0 to 8 cover each pairing of the copies' timing with the warps' order.
constexpr int SCHEDULES = 9;

struct Shape {
  unsigned blocks = 1, threads = 32, shared_bytes = 0, cluster = 1;
};

class Sim : public testing::Test {
protected:
  const Driver &driver = *sim_driver();

  void SetUp() override;
  void TearDown() override;

  static void use_seed(int seed) { setenv("TAWA_SIM_SEED", std::to_string(seed).c_str(), 1); }

  // Empty on success.
  std::string text_of(DriverResult result) const { return result ? driver.error_text(result) : ""; }

  DeviceAddress allocate(size_t bytes);

  template <class T> DeviceAddress upload(const std::vector<T> &values) {
    size_t bytes = values.size() * sizeof(T);
    DeviceAddress address = allocate(bytes);
    EXPECT_EQ(text_of(driver.copy(address, (DeviceAddress)values.data(), bytes, nullptr)), "");
    return address;
  }

  template <class T> std::vector<T> download(DeviceAddress address, size_t count) {
    std::vector<T> values(count);
    EXPECT_EQ(text_of(driver.copy((DeviceAddress)values.data(), address, count * sizeof(T), nullptr)), "");
    return values;
  }

  // `strides` are in bytes, from the second dimension on.
  DriverTensorMap tensor_map(DeviceAddress base, const std::vector<uint64_t> &extents,
                             const std::vector<uint64_t> &strides, const std::vector<uint32_t> &box,
                             MapSwizzle swizzle, MapDataType type = MAP_UINT16);

  // Returns the text of the first failure, from loading to running.
  std::string launch(const std::string &ptx, const std::string &kernel, Shape shape,
                     std::vector<void *> parameters);

private:
  std::vector<DeviceAddress> allocations;
};

// Whether the report holds each of these.
testing::AssertionResult mentions(const std::string &report, const std::vector<std::string> &phrases);

// A module whose entry `k` has these parameters, and registers %p, %h, %r and %d of 1, 16, 32 and 64 bits.
// %t holds the thread's index, and %s the address of dynamic shared memory.
std::string kernel_ptx(const std::string &parameters, const std::string &body,
                       const std::string &directives = "", const std::string &globals = "");

std::string read_file(const std::string &path);

// For numbers that a half holds exactly, without subnormals.
uint16_t bits_of_half(float value);
float value_of_half(uint16_t bits);

#endif
