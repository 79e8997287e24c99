#include "test/unit/runtime/folder.h"
#include "test/unit/runtime/mock.h"

#include <regex>

namespace {

// X[i] += 1 for i < n, in three candidates. The seed has no bearing on the sizes.
class Tuner : public MockTest {
public:
  static constexpr int size = 100;
  Folder folder;
  std::string path = folder.path + "/tuning", said;
  std::string accesses = "(read a2 f32 (span a0 4)) (write a2 f32 (span a0 4))", plans[3];
  std::map<std::string, std::string> more_clauses;
  std::map<std::string, double> cost{{"usual", 1.0}, {"first", 0.9}, {"second", 0.7}};
  TawaCandidate candidates[2]{};
  TawaTunedObject tuned{};
  float *x = static_cast<float *>(allocate(size * sizeof(float)));
  double slowing = 1; // with each launch

  Tuner() {
    setenv("TAWA_TUNING_FILE", path.c_str(), 1);
    kernel = [this](const uint64_t *a) {
      milliseconds += cost.at(launches.back().entry);
      for (auto &[name, time] : cost) time *= slowing;
      for (int i = 0; i < int(a[0]); i++) pointer<float>(a[2])[i]++;
    };
    start_process(TUNING_ON);
  }
  ~Tuner() override {
    unsetenv("TAWA_TUNING_FILE");
    keep_states();
  }

  void keep_states() {
    for (void *state : {tuned.state, tuned.untuned.state, candidates[0].object.state,
                        candidates[1].object.state, static_cast<void *>(device.tuning_store)})
      keep_state(state);
  }

  TawaObject object_for(int index, const std::string &entry) {
    std::string forms = R"((parameter "n" i32) (parameter "seed" i32) (parameter "X" ptr))" + accesses +
                        "(launch \"" + entry + "\" (blocks a0) (threads 1)" + more_clauses[entry] + ")";
    use_plan(forms);
    plans[index] = object.plan;
    TawaObject own = object;
    own.plan = plans[index].c_str();
    return own;
  }

  void start_process(Tuning tuning, uint64_t code_hash = 7) {
    keep_states();
    candidates[0] = {object_for(1, "first"), "depth(1)"};
    candidates[1] = {object_for(2, "second"), "depth(2)"};
    tuned = {object_for(0, "usual"), code_hash, 2, candidates, nullptr};
    tuned.untuned.version = TAWA_TUNED_OBJECT_VERSION;
    called = &tuned.untuned;
    device.tuning = tuning, device.tuning_store = nullptr;
  }

  // The entry that worked on the caller's array, or the error.
  std::string run(int n = size, int seed = 0, int offset = 0) {
    launches.clear(), calls.clear();
    testing::internal::CaptureStderr();
    std::string error = call({slot(n), slot(seed), slot(x + offset)});
    said = testing::internal::GetCapturedStderr();
    return error.empty() && !launches.empty() ? launches.back().entry : error;
  }
};

TEST_F(Tuner, TakesTheQuickestAndSaysHowFarTheUntunedWas) {
  EXPECT_EQ(run(), "second");
  EXPECT_TRUE(says(said, "tawa: tuning f for n=100 among 3 candidates ."));
  EXPECT_TRUE(says(said, "f for n=100 takes 700.00 us, and untuned 42.9% more; paste: depth(2)\n"));
  EXPECT_TRUE(says(file_text(path),
                   R"x((kernel "f") (code "0000000000000007") (gpu "mock 0, 10 SMs") )x"
                   R"x((shape "n=100") (clauses "depth(2)") (nanoseconds 700000 1000000))x"));
}

TEST_F(Tuner, KeepsTheUntunedAgainstAGainWithinTheNoise) {
  cost = {{"usual", 1.0}, {"first", 0.995}, {"second", 2}};
  EXPECT_EQ(run(), "usual");
  EXPECT_TRUE(says(said, "0.5% more than the quickest; it needs no clauses"));
}

TEST_F(Tuner, IsNotMisledByAClockThatDrifts) {
  cost = {{"usual", 1.0}, {"first", 1.0}, {"second", 0.95}};
  slowing = 1.002; // 20% over the race
  EXPECT_EQ(run(), "second");
  EXPECT_GT(launches.size(), 80U);
}

TEST_F(Tuner, TimesOnCopiesThatItRestoresAndFrees) {
  slowing = 1.001, cost["usual"] = 0.01;
  Body work = kernel;
  x[size - 1] = 5;
  kernel = [&](const uint64_t *a) {
    EXPECT_EQ(pointer<float>(a[2])[size - 2], 5);
    EXPECT_EQ(a[2] % 256, slot(x + 1) % 256);
    work(a);
  };
  run(size - 1, 0, 1);
  EXPECT_GT(launches.size(), 100U);
  EXPECT_EQ(std::vector({x[0], x[1], x[size - 1]}), std::vector<float>({0, 1, 6}));
  EXPECT_EQ(memory.size(), 1U);
  EXPECT_EQ(count("destroy"), count("event"));
}

TEST_F(Tuner, CopiesOutputsWhoseSizeIsLoaded) {
  accesses = "(write a2 f32 (span (ftoi (load.f32 a2 0 1)) 4))";
  start_process(TUNING_ON);
  x[0] = size;
  EXPECT_EQ(run(), "second");
  EXPECT_EQ(allocations, std::vector<size_t>{32 * 512});
  EXPECT_EQ(x[size - 1], 1);
}

TEST_F(Tuner, DoesNotGuessAtOutputsThatOnlyTheKernelKnows) {
  accesses = "(write a2 f32 (unknown))";
  start_process(TUNING_ON);
  EXPECT_EQ(run(), "usual");
  EXPECT_EQ(launches.size(), 1U);
  EXPECT_TRUE(says(said, "runs untuned for n=100: only the kernel knows which elements of 'X'"));
}

TEST_F(Tuner, MakesDoWithOneCopyAndThenWithNone) {
  largest_allocation = 512;
  EXPECT_EQ(run(), "second");
  largest_allocation = 0;
  EXPECT_EQ(run(50), "usual");
  EXPECT_TRUE(says(said, "f runs untuned for n=50: there is no room for scratch copies of its outputs"));
  EXPECT_FALSE(says(file_text(path), "n=50"));
  EXPECT_EQ(run(50), "usual");
  EXPECT_EQ(said, "");
  EXPECT_EQ(x[0], 3);
}

TEST_F(Tuner, SurvivesTheFailureOfAnyDriverCall) {
  run();
  for (size_t total = calls.size(), i = 0; i < total; i++) {
    std::filesystem::remove(path);
    start_process(TUNING_ON);
    contexts = {1}, x[0] = 0, failing_call = i;
    std::string outcome = run();
    EXPECT_EQ(x[0], cost.count(outcome)) << i << outcome;
    EXPECT_EQ(capture_mode, CAPTURE_GLOBAL);
  }
}

TEST_F(Tuner, StopsWhenItsTimeIsSpent) {
  cost = {{"usual", 3000}, {"first", 2500}, {"second", 1}};
  start_process(TUNING_VERBOSE);
  EXPECT_EQ(run(), "first");
  EXPECT_TRUE(says(said, "depth(2) is not timed: the time for tuning ran out"));
}

TEST_F(Tuner, LeavesOutCandidatesThatDoNotSuitOrNeedAHugeWorkspace) {
  more_clauses = {{"first", "(workspace 1000000000)"}, {"second", R"((when (slt a0 50) "n is small"))"}};
  start_process(TUNING_VERBOSE);
  EXPECT_EQ(run(), "usual");
  EXPECT_TRUE(says(said, "depth(1) is not timed: it needs a workspace of 1000000000 bytes"));
  EXPECT_TRUE(says(said, "depth(2) is not timed: the launch condition 'n is small' does not hold"));
}

TEST_F(Tuner, ChecksTheWinnersConditionsAtEveryCall) {
  more_clauses["second"] = R"((when (eq a1 0) "the seed is 0"))";
  start_process(TUNING_ON);
  EXPECT_EQ(run(size, 0), "second");
  EXPECT_EQ(run(size, 1), "usual");
  EXPECT_EQ(run(size, 0), "second");
}

TEST_F(Tuner, NeverTimesInACaptureButUsesWhatItKnows) {
  MockGraph graph{1, {}};
  captures[stream] = &graph;
  EXPECT_EQ(run(), "usual");
  EXPECT_EQ(launches.size() + allocations.size(), 1U);
  EXPECT_TRUE(says(said, "f cannot be tuned while a graph is captured"));
  run();
  EXPECT_EQ(said, "");
  captures.clear();
  EXPECT_EQ(run(), "second");
  start_process(TUNING_ON);
  captures[stream] = &graph;
  EXPECT_EQ(run(), "second");
}

TEST_F(Tuner, WaitsForACallThatWritesSomething) {
  accesses = "(write a2 f32 (span (ftoi (load.f32 a2 0 1)) 4))";
  start_process(TUNING_ON);
  EXPECT_EQ(run(), "usual");
  EXPECT_EQ(said, "");
  x[0] = size;
  EXPECT_EQ(run(), "second");
}

TEST_F(Tuner, ALaterRunTakesTheWinnerOnlyForItsCodeShapeAndGpu) {
  more_clauses["usual"] = R"((when a2 "the address of X matters"))";
  start_process(TUNING_ON);
  run(50);
  std::string saved = file_text(path);
  start_process(TUNING_OFF);
  EXPECT_EQ(run(50, 123), "second");
  EXPECT_EQ(said, "");
  EXPECT_EQ(run(51), "usual");
  EXPECT_EQ(run(50, 0, 1), "usual");
  EXPECT_EQ(run(50, 0, 4), "second");
  float *first = std::exchange(x, static_cast<float *>(allocate(size * sizeof(float), MEMORY_DEVICE, 1)));
  EXPECT_EQ(run(50), "usual");
  x = first;
  start_process(TUNING_OFF, 8);
  EXPECT_EQ(run(50), "usual");
  EXPECT_EQ(file_text(path), saved);
}

TEST_F(Tuner, IgnoresAnAlignmentThatDecidesNothing) {
  run(50);
  EXPECT_EQ(run(50, 0, 1), "second");
  EXPECT_EQ(said, "");
}

TEST_F(Tuner, TunesAgainWhereTheFileNamesNoCandidate) {
  run();
  set_file_text(path, std::regex_replace(file_text(path), std::regex("depth"), "width"));
  start_process(TUNING_OFF);
  EXPECT_EQ(run(), "usual");
  start_process(TUNING_ON);
  EXPECT_EQ(run(), "second");
  EXPECT_FALSE(says(file_text(path), "width"));
}

TEST_F(Tuner, AWarmCallAsksNoMoreOfTheDriverThanAnUntunedKernel) {
  run(), run();
  std::vector<std::string> with_winner = calls;
  called = &object;
  run(), run();
  EXPECT_EQ(with_winner, calls);
  EXPECT_EQ(calls, (std::vector<std::string>{"locate", "current", "id", "push", "launch", "pop"}));
}

} // namespace
