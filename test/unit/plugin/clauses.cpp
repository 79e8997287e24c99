#include <llvm-c/Core.h>

extern "C" {
#include "plugin/clauses.h"
}

#include <gtest/gtest.h>

namespace {

struct Parsed {
  Clauses clauses;
  std::string error;
  size_t offset;
};

Parsed parse(const std::string &text, Clauses defaults = {}) {
  Arena *arena = arena_create();
  ClauseError error = clauses_parse(arena, DIRECTIVE_KERNEL, text.c_str(), &defaults);
  Parsed parsed = {defaults, error.message ? error.message : "", error.offset};
  arena_destroy(arena);
  return parsed;
}

TEST(Clauses, ReadsEachClause) {
  auto [c, error, offset] =
      parse("tile(384,16 , 256),depth(16)\r\n mma_depth(4) consumers(3) cluster(2) persistent(0)");
  EXPECT_EQ(error, "");
  EXPECT_EQ(std::vector({c.tile_m, c.tile_n, c.tile_k, c.depth, c.mma_depth, c.consumers, c.cluster}),
            std::vector({384U, 16U, 256U, 16U, 4U, 3U, 2U}));
  EXPECT_TRUE(c.transient);
}

TEST(Clauses, KeepsNoValueThatIsOutOfRange) {
  auto [c, error, offset] = parse("tile(128, 128, 64) consumers(1 << 26)"); // 64 times this wraps to zero
  EXPECT_EQ(error, "consumers must be from 1 to 3, not 67108864");
  EXPECT_EQ(c.consumers, 0U);
}

TEST(Clauses, PromotesUnlessPrecisionIsFast) {
  EXPECT_FALSE(parse("depth(3)").clauses.fast);
  EXPECT_TRUE(parse("precision ( fast ) depth(3)").clauses.fast);
}

TEST(Clauses, CombinesTheWordsOfPrecision) {
  Clauses c = parse("precision(fp8 , fast)", parse("precision(tf32)").clauses).clauses;
  EXPECT_EQ(std::tuple(c.fast, c.exact, c.fp8, c.tf32), std::tuple(true, false, true, false));
}

TEST(Clauses, OverridesOnlyWhatItNames) {
  Clauses c = parse("persistent(1)", parse("depth(3) persistent(0)").clauses).clauses;
  EXPECT_EQ(c.depth, 3U);
  EXPECT_FALSE(c.transient);
}

TEST(Clauses, TellsOffFromNotGiven) {
  Clauses unset = parse("").clauses, off = parse("specialize(0) overlap(0) pingpong(0)").clauses;
  Clauses on = parse("specialize(1) overlap(1) pingpong(1)", off).clauses;
  EXPECT_EQ(std::tuple(unset.unspecialized, unset.no_overlap, unset.pingpong),
            std::tuple(false, false, SWITCH_UNSET));
  EXPECT_EQ(std::tuple(off.unspecialized, off.no_overlap, off.pingpong), std::tuple(true, true, SWITCH_OFF));
  EXPECT_EQ(std::tuple(on.unspecialized, on.no_overlap, on.pingpong), std::tuple(false, false, SWITCH_ON));
}

TEST(Clauses, TunesWithOrWithoutANumber) {
  EXPECT_EQ(parse("depth(3)").clauses.tune, 0U);
  EXPECT_EQ(parse("tune depth(3)").clauses.tune, unsigned{USUAL_CANDIDATES});
  EXPECT_EQ(parse("tune (5)").clauses.tune, 5U);
  EXPECT_EQ(parse("tune(33)").error, "the number of candidates must be from 1 to 32, not 33");
}

TEST(Clauses, ReadsABareWord) {
  EXPECT_FALSE(parse("depth(3)").clauses.deterministic);
  Clauses c = parse("deterministic depth(3)").clauses;
  EXPECT_EQ(std::tuple(c.deterministic, c.depth), std::tuple(true, 3U));
}

TEST(Clauses, EvaluatesAsC) {
  EXPECT_EQ(parse("depth(2 + 3 * 4)").clauses.depth, 14U);
  EXPECT_EQ(parse("depth(20 - 8 - 4)").clauses.depth, 8U);
  EXPECT_EQ(parse("depth(1 << 1 + 2)").clauses.depth, 8U);
  EXPECT_EQ(parse("depth(-(010 - 0x10uL) / 2 % 3)").clauses.depth, 1U);
}

TEST(Clauses, SaysWhatIsWrongAndWhere) {
  const std::tuple<std::string, const char *, size_t> cases[] = {
      {"tile(96, 64, 64)", "the tile's m must be a multiple of 64 from 64 to 512, not 96", 5},
      {"tile(576, 64, 64)", "not 576", 5},
      {"tile(64, 272, 64)", "the tile's n", 9},
      {"tile(64, 64, 8)", "the tile's k", 13},
      {"tile(64, 64)", "'tile' takes three integers", 11},
      {"tile(128, 64, 64) consumers(3)", "must be a multiple of 192, not 128", 18},
      {"depth(0)", "depth must be from 1 to 16, not 0", 6},
      {"depth(1, 2)", "'depth' takes one integer", 7},
      {"depth", "'depth' takes one integer", 5},
      {"dept(1)", "unknown clause 'dept'", 0},
      {"depth(1);", "expected a clause", 8},
      {"mma_depth(5)", "from 1 to 4", 10},
      {"consumers(4)", "from 1 to 3", 10},
      {"cluster(8)", "1, 2 or 4", 8},
      {"persistent(-1)", "from 0 to 1, not -1", 11},
      {"precision(slow)", "takes the word 'fast'", 10},
      {"precision(faster)", "takes the word 'fast'", 10},
      {"precision()", "takes the word 'fast'", 10},
      {"precision(fp8,)", "takes the word 'fast'", 14},
      {"precision(fp8 fast)", "takes the word 'fast'", 14},
      {"precision(tf32, exact)", "forbids the rounding that precision(tf32) allows", 0},
      {"timeline(1)", "'timeline' takes no value", 8},
      {"deterministic (1)", "'deterministic' takes no value", 14},
      {"deterministic, deterministic", "'deterministic' is given twice", 15},
      {"depth(4294967297)", "too large", 6},
      {"depth(65536 * 65536 + 1)", "too large", 12},
      {"depth(1 / 0)", "division by zero", 8},
      {"depth(1 << 64)", "shift is out of range", 8},
      {"depth(1e1)", "'1e1' is not an integer constant", 6},
      {"depth(" + std::string(100000, '('), "nests more than 64 deep", 71},
  };
  for (const auto &[text, message, offset] : cases) {
    Parsed parsed = parse(text);
    EXPECT_NE(parsed.error.find(message), std::string::npos) << parsed.error << " lacks " << message;
    EXPECT_EQ(parsed.offset, offset) << message;
  }
}

} // namespace
