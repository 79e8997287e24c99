#include "plugin/clauses.h"

#include "intrinsics/target.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUES = 3, MAX_COMBINATIONS = 8, MAX_NESTING = 64, WARP_GROUP_ROWS = 64 };

typedef struct Range {
  const char *what;
  unsigned least, most, step;
} Range;

typedef enum ClauseKind {
  TILE,
  DEPTH,
  MMA_DEPTH,
  CONSUMERS,
  CLUSTER,
  PERSISTENT,
  SPECIALIZE,
  OVERLAP,
  PINGPONG,
  SPLIT,
  STREAM,
  PRECISION,
  WITHOUT,
  REWRITES,
  VALUES,
  DETERMINISTIC,
  DISTINCT,
  TIMELINE,
  TUNE,
  TARGET,
  CLAUSE_KINDS
} ClauseKind;

static const struct {
  const char *name, *example;
  unsigned count;
  Range values[MAX_VALUES];
} syntax[CLAUSE_KINDS] = {
    [TILE] = {"tile",
              "128, 256, 64",
              3,
              {{"the tile's m", 64, 512, 64}, {"the tile's n", 16, 256, 16}, {"the tile's k", 16, 256, 16}}},
    [DEPTH] = {"depth", "4", 1, {{"depth", 1, 16, 1}}},
    [MMA_DEPTH] = {"mma_depth", "2", 1, {{"mma_depth", 1, 4, 1}}},
    [CONSUMERS] = {"consumers", "2", 1, {{"consumers", 1, 3, 1}}},
    [CLUSTER] = {"cluster", "2", 1, {{"cluster", 1, 4, 1}}},
    [PERSISTENT] = {"persistent", "0", 1, {{"persistent", 0, 1, 1}}},
    [SPECIALIZE] = {"specialize", "0", 1, {{"specialize", 0, 1, 1}}},
    [OVERLAP] = {"overlap", "0", 1, {{"overlap", 0, 1, 1}}},
    [PINGPONG] = {"pingpong", "0", 1, {{"pingpong", 0, 1, 1}}},
    [SPLIT] = {"split", "4", 1, {{"split", 1, 1024, 1}}},
    [STREAM] = {"stream", "0", 1, {{"stream", 0, 1, 1}}},
    [VALUES] = {"values", "D: 64, 128", 0, {{0}}},
    [WITHOUT] = {"without", "hoist", 0, {{0}}},
    [REWRITES] = {"rewrites", "fuse, skip", 0, {{0}}},
    [PRECISION] = {"precision", "fast", 0, {{0}}},
    [TARGET] = {"target", "sm_90a, sm_80", 0, {{0}}},
    [DISTINCT] = {"distinct", "out", 0, {{0}}},
    [DETERMINISTIC] = {"deterministic", "", 0, {{0}}},
    [TIMELINE] = {"timeline", "", 0, {{0}}},
    [TUNE] = {"tune", "8", 1, {{"the number of candidates", 1, MOST_CANDIDATES, 1}}},
};

static const struct {
  const char *name, *choices;
  unsigned allowed;
} directives[] = {
    [DIRECTIVE_KERNEL] = {"kernel",
                          "tile, depth, mma_depth, consumers, cluster, persistent, specialize, overlap, "
                          "pingpong, split, stream, values, distinct, without, rewrites, precision, "
                          "timeline, tune, target and "
                          "deterministic",
                          ~0U},
    [DIRECTIVE_GRID] = {"grid", "no clauses", 0},
    [DIRECTIVE_PIPELINE] = {"pipeline", "depth and mma_depth", 1U << DEPTH | 1U << MMA_DEPTH},
};

typedef struct Parser {
  Arena *arena;
  const char *text, *at;
  const char *given[CLAUSE_KINDS]; // where each clause starts
  ClauseError error;
} Parser;

// The first error stands. Parsing goes on at the end of an empty text, so that every loop ends.
__attribute__((format(printf, 3, 4))) static void fail(Parser *p, const char *at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!p->error.message)
    p->error = (ClauseError){arena_vprintf(p->arena, format, arguments), at ? (size_t)(at - p->text) : 0};
  va_end(arguments);
  p->at = p->text + strlen(p->text);
}

static const char *skip_space(Parser *p) {
  while (isspace((unsigned char)*p->at)) p->at++;
  return p->at;
}

static bool take(Parser *p, const char *token) {
  if (strncmp(skip_space(p), token, strlen(token)) != 0) return false;
  p->at += strlen(token);
  return true;
}

static int word_length(const char *at) {
  int length = 0;
  while (isalnum((unsigned char)at[length]) || at[length] == '_' || (at[length] & 0x80)) length++;
  return length;
}

static int64_t bounded(Parser *p, const char *at, int64_t value) {
  if (value >= -INT32_MAX && value <= INT32_MAX) return value;
  fail(p, at, "this value is too large");
  return 0;
}

static int64_t parse_expression(Parser *p, unsigned precedence, unsigned nesting);

static int64_t parse_operand(Parser *p, unsigned nesting) {
  const char *start = skip_space(p);
  if (nesting > MAX_NESTING) fail(p, start, "this value nests more than %d deep", MAX_NESTING);
  if (take(p, "-")) return -parse_operand(p, nesting + 1);
  if (take(p, "+")) return parse_operand(p, nesting + 1);
  if (take(p, "(")) {
    int64_t value = parse_expression(p, 0, nesting + 1);
    if (!take(p, ")")) fail(p, p->at, "expected ')'");
    return value;
  }
  int length = word_length(start);
  char *end;
  int64_t value = strtoll(start, &end, 0);
  if (!length)
    fail(p, start, "expected an integer constant");
  else if (!isdigit((unsigned char)*start) || end + strspn(end, "uUlL") != start + length)
    fail(p, start, "'%.*s' is not an integer constant", length, start);
  if (p->error.message) return 0;
  p->at += length;
  return bounded(p, start, value);
}

static int64_t apply(Parser *p, const char *at, int64_t left, int64_t right) {
  bool shifts = *at == '<' || *at == '>', divides = *at == '/' || *at == '%';
  if ((shifts && (right < 0 || right > 31)) || (divides && !right)) {
    fail(p, at, divides ? "division by zero" : "this shift is out of range");
    return 0;
  }
  switch (*at) {
  case '<': return left * (INT64_C(1) << right);
  case '>': return left >> right;
  case '+': return left + right;
  case '-': return left - right;
  case '*': return left * right;
  case '/': return left / right;
  default: return left % right;
  }
}

static int64_t parse_expression(Parser *p, unsigned precedence, unsigned nesting) {
  static const struct {
    const char *token;
    unsigned precedence;
  } operators[] = {{"<<", 1}, {">>", 1}, {"+", 2}, {"-", 2}, {"*", 3}, {"/", 3}, {"%", 3}};
  int64_t value = parse_operand(p, nesting);
  for (unsigned i = 0; i < COUNT_OF(operators);) {
    const char *at = skip_space(p);
    if (operators[i].precedence > precedence && take(p, operators[i].token)) {
      value = bounded(p, at, apply(p, at, value, parse_expression(p, operators[i].precedence, nesting)));
      i = 0;
    } else {
      i++;
    }
  }
  return value;
}

static unsigned parse_value(Parser *p, ClauseKind kind, Range range) {
  const char *start = skip_space(p);
  long long value = parse_expression(p, 0, 0);
  bool fits = value >= range.least && value <= range.most && value % range.step == 0;
  if (kind == CLUSTER && (!fits || value == 3))
    fail(p, start, "cluster must be 1, 2 or 4, not %lld", value);
  else if (!fits && range.step > 1)
    fail(p, start, "%s must be a multiple of %u from %u to %u, not %lld", range.what, range.step, range.least,
         range.most, value);
  else if (!fits)
    fail(p, start, "%s must be from %u to %u, not %lld", range.what, range.least, range.most, value);
  return fits ? (unsigned)value : 0;
}

static void parse_values(Parser *p, ClauseKind kind, Clauses *clauses) {
  unsigned values[MAX_VALUES] = {0}, count = 0;
  for (; count < syntax[kind].count && take(p, count ? "," : "("); count++)
    values[count] = parse_value(p, kind, syntax[kind].values[count]);
  if (count < syntax[kind].count || !take(p, ")"))
    fail(p, p->at, "'%s' takes %s in parentheses, as in %s(%s)", syntax[kind].name,
         kind == TILE ? "three integers" : "one integer", syntax[kind].name, syntax[kind].example);
  switch (kind) {
  case TILE: clauses->tile_m = values[0], clauses->tile_n = values[1], clauses->tile_k = values[2]; break;
  case DEPTH: clauses->depth = values[0]; break;
  case MMA_DEPTH: clauses->mma_depth = values[0]; break;
  case CONSUMERS: clauses->consumers = values[0]; break;
  case CLUSTER: clauses->cluster = values[0]; break;
  case SPLIT: clauses->split = values[0]; break;
  case TUNE: clauses->tune = values[0]; break;
  case SPECIALIZE: clauses->unspecialized = !values[0]; break;
  case OVERLAP: clauses->no_overlap = !values[0]; break;
  case PINGPONG: clauses->pingpong = values[0] ? SWITCH_ON : SWITCH_OFF; break;
  case STREAM: clauses->stream = values[0] ? SWITCH_ON : SWITCH_OFF; break;
  default: clauses->transient = !values[0]; break;
  }
}

static bool take_word(Parser *p, const char *word) {
  return (size_t)word_length(skip_space(p)) == strlen(word) && take(p, word);
}

// The set of the words that are listed in parentheses, or zero if there is anything else.
static unsigned parse_words(Parser *p, const char *const *words, unsigned count) {
  unsigned given = 0;
  for (bool more = take(p, "("); more; more = take(p, ",")) {
    unsigned i = 0;
    while (i < count && !take_word(p, words[i])) i++;
    if (i == count) return 0;
    given |= 1U << i;
  }
  return given && take(p, ")") ? given : 0;
}

static const char *const rewrite_words[] = {"hoist", "divide", "exp2", "share", "fuse", "skip", "lazy"};

static void parse_without(Parser *p, Clauses *clauses) {
  clauses->without = parse_words(p, rewrite_words, COUNT_OF(rewrite_words));
  if (!clauses->without)
    fail(p, p->at,
         "'without' takes the word 'hoist', 'divide', 'exp2', 'share', 'fuse', 'skip' or 'lazy', or several, "
         "in "
         "parentheses, as in without(fuse, skip)");
}

// Zero unless the next word names one of this set.
static Rewrite take_rewrite(Parser *p, unsigned set) {
  for (unsigned i = 0; i < COUNT_OF(rewrite_words); i++)
    if (set >> i & 1 && take_word(p, rewrite_words[i])) return 1U << i;
  return 0;
}

static void parse_rewrites(Parser *p, Clauses *clauses) {
  unsigned left = REWRITE_SKIP | REWRITE_HOIST | REWRITE_DIVIDE | REWRITE_FUSE, count = 0;
  Rewrite last = 0;
  memset(clauses->rewrites, 0, sizeof clauses->rewrites);
  while (take(p, count ? "," : "(") && (last = take_rewrite(p, left))) {
    clauses->rewrites[count++] = last;
    left &= ~last;
  }
  if (!last || !take(p, ")"))
    fail(p, p->at,
         "'rewrites' takes the words 'skip', 'hoist', 'divide' and 'fuse', each at most once, in "
         "parentheses, as in rewrites(%s)",
         syntax[REWRITES].example);
}

static void parse_precision(Parser *p, Clauses *clauses) {
  static const char *const words[] = {"fast", "exact", "fp8", "tf32"};
  bool *fields[] = {&clauses->fast, &clauses->exact, &clauses->fp8, &clauses->tf32};
  unsigned given = parse_words(p, words, COUNT_OF(words));
  for (unsigned i = 0; i < COUNT_OF(fields); i++) *fields[i] = given >> i & 1;
  if (!given)
    fail(p, p->at,
         "'precision' takes the word 'fast', 'exact', 'fp8' or 'tf32', or several, in parentheses, as in "
         "precision(fp8, fast)");
  if (clauses->exact && (clauses->fp8 || clauses->tf32))
    fail(p, p->given[PRECISION], "precision(exact) forbids the rounding that precision(%s) allows; drop one",
         clauses->fp8 ? "fp8" : "tf32");
}

static void parse_targets(Parser *p, Clauses *clauses) {
  const char *names[TARGET_COUNT], *choices = "";
  for (unsigned i = 0; i < TARGET_COUNT; i++) {
    names[i] = targets[i].name;
    choices = arena_printf(p->arena, "%s%s, ", choices, names[i]);
  }
  clauses->targets = parse_words(p, names, TARGET_COUNT);
  if (!clauses->targets)
    fail(p, p->at, "'target' takes %sor several, in parentheses, as in target(%s)", choices,
         syntax[TARGET].example);
}

static void parse_expected_values(Parser *p, Clauses *clauses) {
  const char *name = take(p, "(") ? skip_space(p) : "";
  int length = isdigit((unsigned char)*name) ? 0 : word_length(name);
  ExpectedValues clause = {.parameter = arena_printf(p->arena, "%.*s", length, name)};
  unsigned others = 1;
  p->at += length;
  LIST_EACH (earlier, clauses->values) {
    if (strcmp(earlier.parameter, clause.parameter) == 0)
      fail(p, name, "the values of '%s' are given twice", clause.parameter);
    others *= earlier.values.count;
  }
  while (length && take(p, clause.values.count ? "," : ":")) {
    const char *start = skip_space(p);
    int value = (int)parse_expression(p, 0, 0);
    LIST_EACH (earlier, clause.values)
      if (earlier == value) fail(p, start, "the value %d is listed twice", value);
    LIST_PUSH(p->arena, clause.values, value);
    if (others * clause.values.count > MAX_COMBINATIONS)
      fail(p, start, "the values make more than %d combinations, and each is compiled apart; list fewer",
           MAX_COMBINATIONS);
  }
  if (!clause.values.count || !take(p, ")"))
    fail(p, p->at, "'values' takes a parameter, a colon and integers in parentheses, as in values(%s)",
         syntax[VALUES].example);
  LIST_PUSH(p->arena, clauses->values, clause);
}

static void parse_distinct(Parser *p, Clauses *clauses) {
  int length = 0;
  clauses->distinct.count = 0;
  for (bool more = take(p, "("); more; more = length && take(p, ",")) {
    const char *name = skip_space(p);
    length = isdigit((unsigned char)*name) ? 0 : word_length(name);
    LIST_PUSH(p->arena, clauses->distinct, arena_printf(p->arena, "%.*s", length, name));
    p->at += length;
  }
  if (!length || !take(p, ")"))
    fail(p, p->at,
         "'distinct' takes the names of arrays that are written, in parentheses, as in distinct(%s)",
         syntax[DISTINCT].example);
}

static void parse_bare(Parser *p, ClauseKind kind, bool *given) {
  *given = true;
  if (*skip_space(p) == '(') fail(p, p->at, "'%s' takes no value; write the word alone", syntax[kind].name);
}

static void parse_clause(Parser *p, Directive directive, Clauses *clauses) {
  const char *name = skip_space(p);
  int length = word_length(name);
  ClauseKind kind = TILE;
  while (kind < CLAUSE_KINDS && (strncmp(syntax[kind].name, name, length) != 0 || syntax[kind].name[length]))
    kind++;
  if (!length) {
    fail(p, name, "expected a clause; 'tawa %s' takes %s", directives[directive].name,
         directives[directive].choices);
  } else if (kind == CLAUSE_KINDS || !(directives[directive].allowed >> kind & 1)) {
    fail(p, name, "unknown clause '%.*s'; 'tawa %s' takes %s", length, name, directives[directive].name,
         directives[directive].choices);
  } else if (p->given[kind] && kind != VALUES) {
    fail(p, name, "'%s' is given twice", syntax[kind].name);
  } else {
    p->given[kind] = name;
    clauses->given |= 1U << kind;
    p->at += length;
    if (kind == PRECISION)
      parse_precision(p, clauses);
    else if (kind == VALUES)
      parse_expected_values(p, clauses);
    else if (kind == WITHOUT)
      parse_without(p, clauses);
    else if (kind == REWRITES)
      parse_rewrites(p, clauses);
    else if (kind == TARGET)
      parse_targets(p, clauses);
    else if (kind == DISTINCT)
      parse_distinct(p, clauses);
    else if (kind == DETERMINISTIC)
      parse_bare(p, kind, &clauses->deterministic);
    else if (kind == TIMELINE)
      parse_bare(p, kind, &clauses->timeline);
    else if (kind == TUNE && *skip_space(p) != '(')
      clauses->tune = USUAL_CANDIDATES;
    else
      parse_values(p, kind, clauses);
  }
}

static void check_together(Parser *p, const Clauses *c) {
  if (c->depth && c->mma_depth > c->depth)
    fail(p, p->given[MMA_DEPTH],
         "mma_depth(%u) exceeds depth(%u): each product in flight holds a slot of the ring", c->mma_depth,
         c->depth);
  if (c->consumers && c->tile_m % (WARP_GROUP_ROWS * c->consumers))
    fail(p, p->given[CONSUMERS], "with consumers(%u) the tile's m must be a multiple of %u, not %u",
         c->consumers, WARP_GROUP_ROWS * c->consumers, c->tile_m);
  if (c->stream == SWITCH_ON && (c->split > 1 || c->deterministic || c->transient))
    fail(p, p->given[STREAM],
         "stream(1) shares a sum out among resident blocks by the sizes of the call, so it cannot go with "
         "%s; drop one",
         c->split > 1       ? "split"
         : c->deterministic ? "deterministic"
                            : "persistent(0)");
}

ClauseError clauses_parse(Arena *arena, Directive directive, const char *text, Clauses *clauses) {
  Parser p = {.arena = arena, .text = text, .at = text};
  while (*skip_space(&p)) {
    parse_clause(&p, directive, clauses);
    take(&p, ",");
  }
  check_together(&p, clauses);
  return p.error;
}
