#include "test/unit/sim/harness.h"

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

void Sim::SetUp() {
  unsetenv("TAWA_SIM_SEED");
  unsetenv("TAWA_SIM_SMS");
  DriverContext *context;
  ASSERT_EQ(text_of(driver.init(0)), "");
  ASSERT_EQ(text_of(driver.context_retain_primary(&context, 0)), "");
  ASSERT_EQ(text_of(driver.context_push(context)), "");
}

void Sim::TearDown() {
  for (DeviceAddress address : allocations) EXPECT_EQ(text_of(driver.release(address)), "");
  EXPECT_EQ(text_of(driver.context_pop(nullptr)), "");
}

DeviceAddress Sim::allocate(size_t bytes) {
  DeviceAddress address = 0;
  EXPECT_EQ(text_of(driver.allocate(&address, bytes)), "");
  allocations.push_back(address);
  return address;
}

DriverTensorMap Sim::tensor_map(DeviceAddress base, const std::vector<uint64_t> &extents,
                                const std::vector<uint64_t> &strides, const std::vector<uint32_t> &box,
                                MapSwizzle swizzle, MapDataType type) {
  DriverTensorMap map = {};
  const uint32_t steps[] = {1, 1, 1, 1, 1};
  EXPECT_EQ(text_of(driver.encode_tensor_map(&map, type, extents.size(), (void *)base, extents.data(),
                                             strides.data(), box.data(), steps, MAP_INTERLEAVE_NONE, swizzle,
                                             MAP_L2_128B, MAP_FILL_ZERO)),
            "");
  return map;
}

std::string Sim::launch(const std::string &ptx, const std::string &kernel, Shape shape,
                        std::vector<void *> parameters) {
  static std::map<std::string, DriverModule *> loaded;
  DriverModule *&module = loaded[ptx];
  DriverFunction *function;
  ModuleImage image = {nullptr, 0, ptx.c_str()};
  LaunchAttribute cluster = {LAUNCH_CLUSTER_DIMENSION, {}};
  cluster.value.cluster[0] = shape.cluster;
  cluster.value.cluster[1] = cluster.value.cluster[2] = 1;
  LaunchConfig config = {
      {shape.blocks, 1, 1}, {shape.threads, 1, 1}, shape.shared_bytes, nullptr, &cluster, 1};
  DriverResult result = module ? DRIVER_SUCCESS : driver.module_load(&module, &image);
  if (!result) result = driver.module_function(&function, module, kernel.c_str());
  if (!result)
    result =
        driver.function_set_attribute(function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, (int)shape.shared_bytes);
  if (!result) result = driver.launch(&config, function, parameters.data(), nullptr);
  return text_of(result);
}

testing::AssertionResult mentions(const std::string &report, const std::vector<std::string> &phrases) {
  for (const std::string &phrase : phrases)
    if (report.find(phrase) == std::string::npos)
      return testing::AssertionFailure()
             << "no '" << phrase << "' in: " << (report.empty() ? "no report" : report);
  return testing::AssertionSuccess();
}

std::string kernel_ptx(const std::string &parameters, const std::string &body, const std::string &directives,
                       const std::string &globals) {
  return ".version 8.8\n.target sm_90a\n.address_size 64\n.extern .shared .align 1024 .b8 dynamic[];\n" +
         globals + "\n.visible .entry k(" + parameters + ")\n" + directives +
         "\n{\n.reg .pred %p<16>; .reg .b16 %h<16>; .reg .b32 %r<200>, %t, %s; .reg .b64 %d<16>;\n"
         "mov.u32 %t, %tid.x; mov.u32 %s, dynamic;\n" +
         body + "\nret;\n}\n";
}

std::string read_file(const std::string &path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

uint16_t bits_of_half(float value) {
  int exponent;
  float fraction = std::frexp(std::fabs(value), &exponent);
  return value == 0 ? 0 : (value < 0) << 15 | (exponent + 14) << 10 | ((int)(fraction * 2048) - 1024);
}

float value_of_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent ? std::ldexp(1024.0F + fraction, exponent - 25) : std::ldexp((float)fraction, -24);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}
