#include "test/unit/runtime/mock.h"

extern "C" {
#include "runtime/module.h"
#include "runtime/timeline/format.h"
}

#include <algorithm>
#include <cstring>
#include <numeric>

MockTest *MockTest::current;
thread_local std::vector<uintptr_t> MockTest::contexts;
thread_local CaptureMode MockTest::capture_mode;

namespace {

MockTest &mock() { return *MockTest::current; }

template <class Action> DriverResult step(const char *function, bool needs_context, Action action) {
  std::lock_guard<std::mutex> guard(mock().lock);
  mock().calls.emplace_back(function);
  EXPECT_TRUE(!needs_context || !MockTest::contexts.empty()) << function;
  if (mock().calls.size() - 1 == mock().failing_call) return DRIVER_UNKNOWN;
  action();
  return DRIVER_SUCCESS;
}

const MockMemory *memory_at(uint64_t address, size_t bytes) {
  auto after = mock().memory.upper_bound(address);
  if (after == mock().memory.begin()) return nullptr;
  auto &[base, found] = *--after;
  return address + bytes <= base + found.bytes ? &found : nullptr;
}

void record_launch(const LaunchConfig *config, DriverFunction *function, void **parameters) {
  MockLaunch launch{reinterpret_cast<const char *>(function),
                    config->grid[0],
                    config->block[0],
                    config->shared_bytes,
                    config->attribute_count ? config->attributes[0].value.cluster[0] : 0,
                    config->stream,
                    {},
                    {},
                    0,
                    {}};
  Failure unused{};
  for (unsigned i = 0; i < object_plan(&mock().object, &unused)->parameters.count; i++)
    launch.arguments.push_back(*static_cast<uint64_t *>(*parameters++));
  if (mock().takes_workspace) launch.workspace = *static_cast<uint64_t *>(*parameters++);
  for (unsigned i = 0; mock().takes_timeline && i < TIMELINE_PARAMETERS; i++)
    launch.timeline.push_back(*static_cast<uint64_t *>(*parameters++));
  for (unsigned i = 0; i < mock().map_count; i++) {
    EXPECT_EQ(slot(*parameters) % 64, 0U);
    launch.maps.push_back(*static_cast<MockMap *>(*parameters++));
  }
  mock().launches.push_back(launch);
  const Body &body = mock().kernel ? mock().kernel : mock().loops;
  if (body) body(launch.arguments.data());
}

void add_contexts(Driver &d) {
  d.init = [](unsigned) { return step("init", false, [] {}); };
  d.device_count = [](int *count) {
    return step("count", false, [&] { *count = mock().capabilities.size(); });
  };
  d.device_attribute = [](int *value, DeviceAttribute attribute, int gpu) {
    return step("attribute", false, [&] {
      int capability = mock().capabilities.at(gpu);
      *value = attribute == DEVICE_CAPABILITY_MAJOR ? capability / 10 : capability % 10;
      if (attribute == DEVICE_MULTIPROCESSOR_COUNT) *value = 10;
    });
  };
  d.context_retain_primary = [](DriverContext **context, int gpu) {
    return step("retain", false, [&] { *context = pointer<DriverContext>(gpu + 1); });
  };
  d.context_current = [](DriverContext **context) {
    return step("current", false, [&] {
      *context = pointer<DriverContext>(MockTest::contexts.empty() ? 0 : MockTest::contexts.back());
    });
  };
  d.context_push = [](DriverContext *context) {
    return step("push", false, [&] { MockTest::contexts.push_back(slot(context)); });
  };
  d.context_pop = [](DriverContext **) { return step("pop", true, [] { MockTest::contexts.pop_back(); }); };
  d.context_device = [](int *gpu) {
    return step("device", true, [&] { *gpu = MockTest::contexts.back() - 1; });
  };
  d.context_id = [](DriverContext *context, uint64_t *id) {
    return step("id", false, [&] { *id = slot(context) + 100 * mock().context_generation; });
  };
}

void add_kernels(Driver &d) {
  d.module_load = [](DriverModule **, const ModuleImage *image) {
    return step("load", true, [&] { EXPECT_STREQ(image->ptx, "the PTX"); });
  };
  d.module_function = [](DriverFunction **function, DriverModule *, const char *name) {
    return step("function", true, [&] { *function = pointer<DriverFunction>(slot(name)); });
  };
  d.function_set_attribute = [](DriverFunction *, FunctionAttribute, int) {
    return step("set", true, [] {});
  };
  d.blocks_per_multiprocessor = [](int *blocks, DriverFunction *, int, size_t shared_bytes) {
    return step("occupancy", true, [&] { *blocks = 2000 / std::max<size_t>(shared_bytes, 1); });
  };
  d.active_clusters = [](int *clusters, DriverFunction *, const LaunchConfig *) {
    return step("occupancy", true, [&] { *clusters = 4; });
  };
  d.encode_tensor_map = [](DriverTensorMap *map, MapDataType type, uint32_t rank, void *base,
                           const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *, MapInterleave, MapSwizzle swizzle, MapPromotion promotion,
                           MapFill) {
    MockMap seen{slot(base), {extents[0], extents[1]}, strides[0], rank, {box[0], box[1]}, type, swizzle,
                 promotion};
    return step("encode", true, [&] { std::memcpy(map, &seen, sizeof seen); });
  };
  d.launch = [](const LaunchConfig *config, DriverFunction *function, void **parameters, void **) {
    return step("launch", true, [&] { record_launch(config, function, parameters); });
  };
  d.stream_synchronize = [](DriverStream *) { return step("synchronize", true, [] {}); };
}

void add_memory(Driver &d) {
  d.pointer_attributes = [](unsigned count, PointerAttribute *attributes, void **values,
                            DeviceAddress address) {
    return step("locate", false, [&] {
      const MockMemory *found = memory_at(address, 1);
      MockMemory at = found ? *found : MockMemory{};
      std::map<int, int> answers{
          {POINTER_MEMORY_TYPE, at.type}, {POINTER_IS_MANAGED, at.managed}, {POINTER_DEVICE_ORDINAL, at.gpu}};
      uint64_t start = found ? std::prev(mock().memory.upper_bound(address))->first : 0;
      uint64_t piece = (address - start) / 16 * 16;
      std::map<int, uint64_t> spans{{POINTER_CONTEXT, at.type == MEMORY_DEVICE ? at.gpu + 1 : 0},
                                    {POINTER_RANGE_START, start},
                                    {POINTER_RANGE_SIZE, at.bytes},
                                    {POINTER_MAPPING_START, start + piece},
                                    {POINTER_MAPPING_SIZE, found && piece != at.hole ? 16 : 0}};
      for (unsigned i = 0; i < count; i++)
        if (pointer_attribute_bytes(attributes[i]) == sizeof(uint64_t))
          *static_cast<uint64_t *>(values[i]) = spans.at(attributes[i]);
        else
          *static_cast<int *>(values[i]) = answers.at(attributes[i]);
    });
  };
  d.allocate = [](DeviceAddress *address, size_t bytes) {
    if (bytes > mock().largest_allocation) return DRIVER_OUT_OF_MEMORY;
    return step("allocate", true, [&] {
      EXPECT_TRUE(mock().captures.empty() || MockTest::capture_mode == CAPTURE_RELAXED);
      mock().allocations.push_back(bytes);
      *address = slot(mock().allocate(bytes));
    });
  };
  d.release = [](DeviceAddress address) {
    return step("release", true, [&] {
      ASSERT_EQ(mock().memory.erase(address), 1U);
      free(pointer<void>(address));
    });
  };
  d.copy = [](DeviceAddress to, DeviceAddress from, size_t bytes, DriverStream *) {
    return step("copy", true, [&] {
      ASSERT_TRUE(memory_at(to, bytes) || memory_at(from, bytes));
      std::memcpy(pointer<void>(to), pointer<void>(from), bytes);
    });
  };
}

void add_streams(Driver &d) {
  d.allocate_on_stream = [](DeviceAddress *address, size_t bytes, DriverStream *stream) {
    EXPECT_FALSE(mock().captures.count(stream));
    return mock().device.driver->allocate(address, bytes);
  };
  d.release_on_stream = [](DeviceAddress address, DriverStream *) {
    return mock().device.driver->release(address);
  };
  d.stream_id = [](DriverStream *stream, uint64_t *id) {
    EXPECT_FALSE(mock().captures.count(stream));
    return step("stream", true, [&] { *id = slot(stream); });
  };
  d.stream_capture = [](DriverStream *stream, CaptureStatus *status, uint64_t *id, DriverGraph **graph,
                        const void **, size_t *) {
    return step("capture", true, [&] {
      auto found = mock().captures.find(stream);
      *status = found == mock().captures.end() ? CAPTURE_NONE : CAPTURE_ACTIVE;
      if (*status && id) *id = found->second->id, *graph = reinterpret_cast<DriverGraph *>(found->second);
    });
  };
  d.exchange_capture_mode = [](CaptureMode *mode) {
    std::swap(*mode, MockTest::capture_mode);
    return DRIVER_SUCCESS;
  };
  d.user_object_create = [](DriverUserObject **, void *data, void (*destroy)(void *), unsigned, unsigned) {
    return step("object", true, [&] { mock().user_object = [=] { destroy(data); }; });
  };
  d.graph_retain = [](DriverGraph *graph, DriverUserObject *, unsigned, unsigned) {
    return step("own", true,
                [&] { reinterpret_cast<MockGraph *>(graph)->destructors.push_back(mock().user_object); });
  };
}

void add_timing(Driver &d) {
  d.device_name = [](char *name, int size, int gpu) {
    return step("name", false, [&] { snprintf(name, size, "mock %d", gpu); });
  };
  d.event_create = [](DriverEvent **event, unsigned) {
    return step("event", true, [&] { *event = pointer<DriverEvent>(slot(&mock().events.emplace_back())); });
  };
  d.event_destroy = [](DriverEvent *) { return step("destroy", true, [] {}); };
  d.event_record = [](DriverEvent *event, DriverStream *stream) {
    EXPECT_FALSE(mock().captures.count(stream));
    return step("record", true, [&] { *pointer<double>(slot(event)) = mock().milliseconds; });
  };
  d.event_synchronize = [](DriverEvent *) { return step("await", true, [] {}); };
  d.event_elapsed = [](float *elapsed, DriverEvent *start, DriverEvent *end) {
    return step("elapsed", true,
                [&] { *elapsed = *pointer<double>(slot(end)) - *pointer<double>(slot(start)); });
  };
}

const Driver *mock_driver() {
  static Driver driver;
  add_contexts(driver);
  add_kernels(driver);
  add_memory(driver);
  add_streams(driver);
  add_timing(driver);
  driver.error_text = [](DriverResult) { return "injected\nfault"; };
  return &driver;
}

} // namespace

void keep_state(void *state) {
  static auto *states = new std::vector<void *>;
  states->push_back(state);
}

MockTest::MockTest() {
  current = this;
  contexts.clear();
  device.driver = mock_driver();
}

MockTest::~MockTest() {
  keep_state(object.state);
  keep_state(device.stream_memories);
  keep_state(device.graph_memories);
  for (auto &[address, unused] : memory) free(pointer<void>(address));
}

void MockTest::use_plan(const std::string &forms) {
  keep_state(object.state);
  plan = "(plan 4 (kernel \"f\" \"f.c:3:1\") " + forms + ")";
  object = {TAWA_OBJECT_VERSION,
            plan.c_str(),
            "the PTX",
            nullptr,
            0,
            [](const uint64_t *a) { mock().loops(a); },
            nullptr};
}

std::string MockTest::call(const Arguments &arguments) {
  Failure failure{};
  Call call{};
  call.device = &device, call.stream = stream, call.object = called;
  call.arguments = arguments.data(), call.failure = &failure;
  std::string text = call_run(&call) ? "" : failure_text(&failure);
  failure_clear(&failure);
  return text;
}

int MockTest::count(const std::string &function) const {
  return std::count(calls.begin(), calls.end(), function);
}

void *MockTest::allocate(size_t bytes, MemoryType type, int gpu, bool managed) {
  void *block = nullptr;
  EXPECT_EQ(posix_memalign(&block, 256, bytes), 0);
  if (block) std::memset(block, 0, std::min<size_t>(bytes, 1 << 20));
  memory[slot(block)] = {bytes, type, gpu, managed};
  return block;
}

DoublingTest::DoublingTest() {
  use_forms(R"((launch "only" (blocks (select (slt 0 a1) a0 0)) (threads 128)))");
  loops = [](const uint64_t *a) {
    int64_t m = int(a[0]), n = int(a[1]), ldx = int(a[3]), ldy = int(a[5]);
    for (int64_t i = 0; i < m; i++)
      for (int64_t j = 0; j < n; j++)
        pointer<float>(a[4])[i * ldy + j] = 2 * pointer<float>(a[2])[i * ldx + j];
  };
}

std::vector<float> counting(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}
