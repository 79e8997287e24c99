// Control flow, the state spaces, and what lanes and warps do together.
#include "test/unit/sim/harness.h"

#include <functional>

namespace {

class Threads : public Sim {
protected:
  // Each thread leaves its result in %r0. %d1 points at 64 zeroed bytes.
  void check(const std::string &body, const std::function<uint32_t(uint32_t)> &expected, Shape shape = {},
             const std::string &globals = "") {
    std::string ptx =
        kernel_ptx(".param .b64 out, .param .b64 scratch", "ld.param.b64 %d1, [scratch];\n" + body + R"(
      ld.param.b64 %d0, [out]; mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mad.lo.u32 %r1, %r1, %r2, %t;
      mad.wide.u32 %d0, %r1, 4, %d0; st.global.b32 [%d0], %r0;)",
                   "", globals);
    std::vector<uint32_t> wanted(shape.blocks * shape.threads);
    for (uint32_t t = 0; t < wanted.size(); t++) wanted[t] = expected(t);
    for (int seed = 0; seed < SCHEDULES; seed++) {
      use_seed(seed);
      DeviceAddress out = allocate(wanted.size() * 4), scratch = upload(std::vector<char>(64));
      ASSERT_EQ(launch(ptx, "k", shape, {&out, &scratch}), "") << body;
      ASSERT_EQ(download<uint32_t>(out, wanted.size()), wanted) << body;
    }
  }
};

TEST_F(Threads, LanesMeetAgainAfterLoopsOfDifferentLengths) {
  check(R"(mov.b32 %r1, 0; bra.uni LOOP;
           DONE: activemask.b32 %r0; add.u32 %r0, %r0, %r1; bra.uni END;
           LOOP: add.u32 %r1, %r1, 1; setp.gt.u32 %p0, %r1, %t; @%p0 bra DONE; bra.uni LOOP;
           END:)",
        [](uint32_t t) { return t; });
}

TEST_F(Threads, LabelsAndRegistersAreScoped) {
  std::string count = "{ .reg .pred p; .reg .b32 i; mov.b32 i, 0; L: add.u32 i, i, 1; add.u32 %r0, %r0, 1;"
                      "  setp.lt.u32 p, i, 3; @p bra L; }";
  check("mov.b32 %r0, %t;" + count + count, [](uint32_t t) { return t + 6; }, {1, 40});
}

TEST_F(Threads, IndexedBranch) {
  check(R"(rem.u32 %r1, %t, 3; mov.b32 %r0, 0; LIST: .branchtargets A, B, C; brx.idx %r1, LIST;
           A: add.u32 %r0, %r0, 1; B: add.u32 %r0, %r0, 1; C: add.u32 %r0, %r0, 1;)",
        [](uint32_t t) { return 3 - t % 3; });
}

TEST_F(Threads, DivergentCallsReturnToTheirOwnCallers) {
  const char *twice = R"(.func (.param .b32 result) twice(.param .b32 x) {
    .reg .b32 %r0; ld.param.b32 %r0, [x]; add.u32 %r0, %r0, %r0; st.param.b32 [result], %r0; ret; })";
  std::string call = "{ .param .b32 a; .param .b32 b; st.param.b32 [a], %r0; call (b), twice, (a);"
                     "  ld.param.b32 %r0, [b]; }";
  check(
      "mov.b32 %r0, %t; setp.lt.u32 %p0, %t, 9; @%p0 bra ONCE;" + call + "ONCE:" + call,
      [](uint32_t t) { return t < 9 ? 2 * t : 4 * t; }, {}, twice);
}

TEST_F(Threads, StateSpaces) {
  check(
      R"(.local .align 4 .b8 own[8]; .shared .align 4 .b32 each[32];
           and.b32 %r1, %t, 1; cvt.u64.u32 %d2, %r1;
           mov.u64 %d3, bytes; add.u64 %d3, %d3, %d2; ld.global.nc.s8 %r2, [%d3];
           cvta.const.u64 %d3, words; mad.lo.u64 %d3, %d2, 4, %d3; ld.b32 %r3, [%d3];
           st.local.b32 [own+4], %t; cvta.local.u64 %d3, own; ld.b32 %r4, [%d3+4];
           cvta.shared.u64 %d3, each; mad.wide.u32 %d3, %t, 4, %d3; st.b32 [%d3], %r4;
           cvta.to.shared.u64 %d3, %d3; ld.shared.b32 %r4, [%d3];
           ld.global.b64 %d3, [pointer]; ld.u8 %r5, [%d3];
           add.u32 %r0, %r2, %r3; add.u32 %r0, %r0, %r4; add.u32 %r0, %r0, %r5;)",
      [](uint32_t t) { return (t % 2 ? 2 : 100 - 1) + t + 2; }, {},
      ".global .b8 bytes[2] = {255, 2}; .const .align 4 .b32 words[2] = {100};"
      ".global .align 8 .u64 pointer = generic(bytes)+1;");
}

TEST_F(Threads, EverythingStartsPoisoned) {
  check("ld.shared.b32 %r1, [%s]; and.b32 %r0, %r1, %r2;", [](uint32_t) { return ~0U; }, {1, 32, 4});
  EXPECT_EQ(download<uint8_t>(allocate(3), 3), std::vector<uint8_t>(3, 0xff));
}

TEST_F(Threads, Shuffles) {
  check("shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", [](uint32_t t) { return t ^ 5; });
  check("shfl.sync.idx.b32 %r0, %t, 3, 0x181f, -1;", [](uint32_t t) { return t / 8 * 8 + 3; });
  check("shfl.sync.up.b32 %r0, %t, 2, 0x1000, -1;", [](uint32_t t) { return t % 16 < 2 ? t : t - 2; });
  check("shfl.sync.down.b32 %r0|%p0, %t, 2, 31, -1; @!%p0 mov.b32 %r0, 0;",
        [](uint32_t t) { return t < 30 ? t + 2 : 0; });
}

TEST_F(Threads, VotesAndReductions) {
  check("setp.lt.u32 %p0, %t, 3; vote.sync.ballot.b32 %r0, !%p0, -1;", [](uint32_t) { return ~7U; });
  check("setp.lt.u32 %p0, %t, 33; vote.sync.all.pred %p0, %p0, -1; selp.b32 %r0, 1, 0, %p0;",
        [](uint32_t t) { return t < 32; }, {1, 64});
  check("sub.u32 %r0, %t, 5; redux.sync.min.s32 %r0, %r0, -1;", [](uint32_t) { return -5U; });
  check("shr.u32 %r0, %t, 3; match.any.sync.b32 %r0, %r0, -1;", [](uint32_t t) { return 0xffU << (t & 24); });
  check("elect.sync _|%p0, -1; vote.sync.ballot.b32 %r0, %p0, -1; popc.b32 %r0, %r0;",
        [](uint32_t) { return 1; });
}

TEST_F(Threads, AtomicsAndNamedBarriers) {
  check(R"(red.global.add.f32 [%d1], 1.0; atom.global.max.s32 %r1, [%d1+4], %t; atom.inc.u32 %r1, [%d1+8], 9;
           atom.cas.b32 %r1, [%d1+12], 0, 7; setp.eq.u32 %p0, %r1, 0; bar.red.popc.u32 %r0, 1, 96, %p0;
           ld.v4.b32 {%r1, %r2, %r3, %r4}, [%d1]; cvt.rzi.u32.f32 %r1, %r1;
           add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2; add.u32 %r0, %r0, %r3; add.u32 %r0, %r0, %r4;)",
        [](uint32_t) { return 1 + 96 + 95 + 6 + 7; }, {1, 96});
}

TEST_F(Threads, AFlagInSharedMemoryOrdersAccesses) {
  check(R"(setp.eq.u32 %p0, %t, 0; @%p0 st.shared.b32 [%s], 0; bar.sync 0;
           setp.eq.u32 %p0, %t, 32; @%p0 st.shared.b32 [%s+4], 9; @%p0 st.release.cta.shared.b32 [%s], 1;
           SPIN: ld.acquire.cta.shared.b32 %r1, [%s]; setp.eq.u32 %p1, %r1, 0; @%p1 bra SPIN;
           ld.shared.b32 %r0, [%s+4];)",
        [](uint32_t) { return 9; }, {1, 96, 8});
}

TEST_F(Threads, WarpsMayShareAWordByBytes) {
  check(R"(shr.u32 %r1, %t, 5; and.b32 %r2, %t, 31; mad.lo.u32 %r2, %r2, 4, %s; add.u32 %r3, %r2, %r1;
           st.shared.b8 [%r3], %r1; bar.sync 0; ld.shared.b32 %r0, [%r2];)",
        [](uint32_t) { return 0x03020100; }, {1, 128, 128});
}

TEST_F(Threads, BlocksOfAClusterReadEachOther) {
  check(R"(mov.u32 %r1, %ctaid.x; st.shared.b32 [%s], %r1; barrier.cluster.arrive; barrier.cluster.wait;
           mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 3; mapa.shared::cluster.u32 %r1, %s, %r1;
           ld.shared::cluster.b32 %r0, [%r1]; barrier.cluster.arrive; barrier.cluster.wait;)",
        [](uint32_t t) { return t / 32 ^ 3; }, {8, 32, 4, 4});
}

TEST_F(Threads, MatricesAreLoadedStoredAndTransposed) {
  const char *fill =
      "mad.lo.u32 %r1, %t, 0x20002, 0x10000; add.u32 %r2, %r1, 0x400040; mad.lo.u32 %r3, %t, 16, %s;"
      "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%r3], {%r1, %r2};"; // element i holds i
  check(fill + std::string("bar.warp.sync -1; mad.lo.u32 %r1, %t, 4, %s; ld.shared.b32 %r0, [%r1+128];"),
        [](uint32_t t) { return (64 + 2 * t) * 0x10001 + 0x10000; }, {1, 32, 256});
  check(fill + std::string("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r0}, [%r3];"),
        [](uint32_t t) { return (t % 4 * 16 + t / 4) * 0x10001 + 0x80000; }, {1, 32, 256});
}

TEST_F(Threads, AWaitThatIsOnlyTriedMayFail) {
  check(R"(setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [%s], 32; bar.sync 0;
           mbarrier.test_wait.parity.shared.b64 %p1, [%s], 0; mbarrier.arrive.shared.b64 %d2, [%s];
           mbarrier.try_wait.shared.b64 %p2, [%s], %d2; selp.b32 %r0, 1, 0, %p1; @%p2 add.u32 %r0, %r0, 2;)",
        [](uint32_t) { return 2; }, {1, 32, 8});
}

TEST_F(Threads, ASeedFixesTheSchedule) {
  std::string ptx = kernel_ptx(".param .b64 out", R"(ld.param.b64 %d0, [out]; atom.add.u32 %r0, [%d0], 1;
                                                     mad.wide.u32 %d0, %t, 4, %d0; st.b32 [%d0+4], %r0;)");
  auto order = [&](int seed) {
    use_seed(seed);
    DeviceAddress out = upload(std::vector<uint32_t>(513));
    EXPECT_EQ(launch(ptx, "k", {1, 512}, {&out}), "");
    return download<uint32_t>(out, 513);
  };
  EXPECT_EQ(order(2), order(2));
  EXPECT_NE(order(2), order(11));
}

} // namespace
