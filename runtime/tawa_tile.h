// Helpers for tile-level kernels, for C, C++ and CUDA. tawa.h includes this; it needs no library.
//
// A tile is a two-dimensional array of constant size, and a vector a one-dimensional one. Each helper is a
// statement that expands to plain loops and evaluates each argument once. Shapes that do not match do not
// compile. Names that end in an underscore are private.
#ifndef TAWA_TILE_H
#define TAWA_TILE_H

#include "tawa_fp8.h"

// tile[i][j] = matrix[row + i][column + j], or zero where that is outside rows x columns.
#define TAWA_LOAD(tile, matrix, rows, columns, row, column)                                                  \
  TAWA_BLOCK_(TAWA_MATRIX_(matrix); TAWA_LOAD_(tile, tawa_m_[tawa_y_][tawa_x_], rows, columns, row, column))

// matrix[row + i][column + j] = tile[i][j], where that is inside rows x columns.
#define TAWA_STORE(matrix, rows, columns, row, column, tile)                                                 \
  TAWA_BLOCK_(TAWA_MATRIX_(matrix); TAWA_STORE_(tile, tawa_m_[tawa_y_][tawa_x_], rows, columns, row, column))

// The same for a matrix that is a pointer to its first element, with rows `stride` elements apart.
#define TAWA_LOAD_STRIDED(tile, pointer, stride, rows, columns, row, column)                                 \
  TAWA_BLOCK_(TAWA_LET_(tawa_m_, pointer); const int64_t tawa_s_ = (stride);                                 \
              TAWA_LOAD_(tile, tawa_m_[tawa_y_ * tawa_s_ + tawa_x_], rows, columns, row, column))
#define TAWA_STORE_STRIDED(pointer, stride, rows, columns, row, column, tile)                                \
  TAWA_BLOCK_(TAWA_LET_(tawa_m_, pointer); const int64_t tawa_s_ = (stride);                                 \
              TAWA_STORE_(tile, tawa_m_[tawa_y_ * tawa_s_ + tawa_x_], rows, columns, row, column))

// sum += a b, where T transposes a factor. The arithmetic is in the type of sum's elements.
#define TAWA_DOT_NN(sum, a, b) TAWA_DOT_(sum, a, N, b, N)
#define TAWA_DOT_NT(sum, a, b) TAWA_DOT_(sum, a, N, b, T)
#define TAWA_DOT_TN(sum, a, b) TAWA_DOT_(sum, a, T, b, N)
#define TAWA_DOT_TT(sum, a, b) TAWA_DOT_(sum, a, T, b, T)

// Sets every element.
#define TAWA_FILL(tile, value)                                                                               \
  TAWA_BLOCK_(TAWA_LET_(tawa_t_, &(tile)); TAWA_LET_(tawa_v_, value);                                        \
              TAWA_EACH_(*tawa_t_) TAWA_SET_((*tawa_t_)[tawa_i_][tawa_j_], tawa_v_))
#define TAWA_FILL_VECTOR(vector, value)                                                                      \
  TAWA_BLOCK_(TAWA_LET_(tawa_t_, &(vector)); TAWA_LET_(tawa_v_, value);                                      \
              TAWA_FOR_(tawa_i_, TAWA_COUNT_(*tawa_t_)) TAWA_SET_((*tawa_t_)[tawa_i_], tawa_v_))

// Each row or column is folded into what its element of the vector already holds, in that element's type.
// A maximum passes over NaN in the tile.
#define TAWA_ROW_MAX(vector, tile) TAWA_REDUCE_(vector, tile, N, TAWA_MAX_)
#define TAWA_ROW_SUM(vector, tile) TAWA_REDUCE_(vector, tile, N, TAWA_ADD_)
#define TAWA_COLUMN_MAX(vector, tile) TAWA_REDUCE_(vector, tile, T, TAWA_MAX_)
#define TAWA_COLUMN_SUM(vector, tile) TAWA_REDUCE_(vector, tile, T, TAWA_ADD_)

// TAWA_COUNT_ takes an array and refuses a pointer. TAWA_SET_ assigns, converting to and from the 8-bit
// types.
#ifdef __cplusplus
extern "C++" {
template <int Count> struct tawa_counted_ {
  char bytes[Count];
};
template <typename Element, int Count>
TAWA_INLINE tawa_counted_<Count> tawa_array_(const Element (&)[Count]) {
  return {};
}

template <typename Number> TAWA_INLINE Number tawa_number_(Number value) { return value; }
TAWA_INLINE float tawa_number_(tawa_e4m3 value) { return tawa_float(value); }
TAWA_INLINE float tawa_number_(tawa_e5m2 value) { return tawa_float(value); }
template <typename To, typename From> TAWA_INLINE void tawa_set_(To &to, From from) {
  to = static_cast<To>(tawa_number_(from));
}
template <typename From> TAWA_INLINE void tawa_set_(tawa_e4m3 &to, From from) {
  to = tawa_to_e4m3(tawa_float(from));
}
template <typename From> TAWA_INLINE void tawa_set_(tawa_e5m2 &to, From from) {
  to = tawa_to_e5m2(tawa_float(from));
}
TAWA_INLINE void tawa_set_(tawa_e4m3 &to, tawa_e4m3 from) { to = from; }
TAWA_INLINE void tawa_set_(tawa_e5m2 &to, tawa_e5m2 from) { to = from; }
}
#define TAWA_LET_(name, value) auto name = (value)
// auto cannot point to a variable-length array.
#define TAWA_MATRIX_(value) decltype(&(value)[0]) tawa_m_ = (value)
#define TAWA_ZERO_                                                                                           \
  {                                                                                                          \
  }
#define TAWA_ASSERT_ static_assert
#define TAWA_COUNT_(array) static_cast<int>(sizeof tawa_array_(array))
#define TAWA_SET_(to, from) tawa_set_(to, from)
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name is declared
#define TAWA_LET_(name, value) __extension__ __auto_type name = (value)
#define TAWA_MATRIX_(value) TAWA_LET_(tawa_m_, value)
#define TAWA_ZERO_ {0}
#define TAWA_ASSERT_ __extension__ _Static_assert
#define TAWA_COUNT_(array)                                                                                   \
  (int)(sizeof(array) / sizeof((array)[0]) +                                                                 \
        0 * sizeof(struct {                                                                                  \
          int tawa_needs_an_array_and_not_a_pointer : 1 -                                                    \
              2 * __builtin_types_compatible_p(__typeof__(array), __typeof__(&(array)[0]));                  \
        }))
#define TAWA_SET_(to, from)                                                                                  \
  (to) = __extension__ _Generic((to),                                                                        \
      tawa_e4m3: _Generic((from), tawa_e4m3: (from), default: tawa_to_e4m3(tawa_float(from))),               \
      tawa_e5m2: _Generic((from), tawa_e5m2: (from), default: tawa_to_e5m2(tawa_float(from))),               \
      default: _Generic((from), tawa_e4m3: tawa_float(from), tawa_e5m2: tawa_float(from), default: (from)))
#endif

#define TAWA_BLOCK_(...)                                                                                     \
  do {                                                                                                       \
    __VA_ARGS__;                                                                                             \
  } while (0)
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name is declared
#define TAWA_FOR_(index, count) for (int index = 0; index < (count); index++)
#define TAWA_EACH_(tile) TAWA_FOR_(tawa_i_, TAWA_ROWS_N_(tile)) TAWA_FOR_(tawa_j_, TAWA_ROWS_T_(tile))

// The rows and elements of a tile as it is (N), and transposed (T).
#define TAWA_ROWS_N_(tile) TAWA_COUNT_(tile)
#define TAWA_ROWS_T_(tile) TAWA_COUNT_((tile)[0])
#define TAWA_COLUMNS_N_(tile) TAWA_ROWS_T_(tile)
#define TAWA_COLUMNS_T_(tile) TAWA_ROWS_N_(tile)
#define TAWA_AT_N_(tile, i, j) (tile)[i][j]
#define TAWA_AT_T_(tile, i, j) (tile)[j][i]

#define TAWA_WINDOW_(tile, rows, columns, row, column, inside, outside)                                      \
  TAWA_LET_(tawa_t_, &(tile));                                                                               \
  const int64_t tawa_rows_ = (rows), tawa_columns_ = (columns), tawa_row_ = (row), tawa_column_ = (column);  \
  TAWA_EACH_(*tawa_t_) {                                                                                     \
    const int64_t tawa_y_ = tawa_row_ + tawa_i_, tawa_x_ = tawa_column_ + tawa_j_;                           \
    if (tawa_y_ >= 0 && tawa_y_ < tawa_rows_ && tawa_x_ >= 0 && tawa_x_ < tawa_columns_) {                   \
      inside;                                                                                                \
    } else {                                                                                                 \
      outside;                                                                                               \
    }                                                                                                        \
  }                                                                                                          \
  (void)0

#define TAWA_LOAD_(tile, element, rows, columns, row, column)                                                \
  TAWA_WINDOW_(tile, rows, columns, row, column, TAWA_SET_((*tawa_t_)[tawa_i_][tawa_j_], element),           \
               __typeof__(***tawa_t_) tawa_zero_ = TAWA_ZERO_;                                               \
               (*tawa_t_)[tawa_i_][tawa_j_] = tawa_zero_)
#define TAWA_STORE_(tile, element, rows, columns, row, column)                                               \
  TAWA_WINDOW_(tile, rows, columns, row, column, TAWA_SET_(element, (*tawa_t_)[tawa_i_][tawa_j_]), (void)0)

#define TAWA_DOT_(sum, a, a_is, b, b_is)                                                                     \
  do {                                                                                                       \
    TAWA_LET_(tawa_c_, &(sum));                                                                              \
    TAWA_LET_(tawa_a_, &(a));                                                                                \
    TAWA_LET_(tawa_b_, &(b));                                                                                \
    TAWA_ASSERT_(TAWA_ROWS_##a_is##_(*tawa_a_) == TAWA_ROWS_N_(*tawa_c_) &&                                  \
                     TAWA_COLUMNS_##b_is##_(*tawa_b_) == TAWA_COLUMNS_N_(*tawa_c_) &&                        \
                     TAWA_COLUMNS_##a_is##_(*tawa_a_) == TAWA_ROWS_##b_is##_(*tawa_b_),                      \
                 "the shapes of the factors and the sum do not match");                                      \
    TAWA_EACH_(*tawa_c_) TAWA_FOR_(tawa_k_, TAWA_COLUMNS_##a_is##_(*tawa_a_)) {                              \
      __typeof__(***tawa_c_) tawa_x_, tawa_y_;                                                               \
      TAWA_SET_(tawa_x_, TAWA_AT_##a_is##_(*tawa_a_, tawa_i_, tawa_k_));                                     \
      TAWA_SET_(tawa_y_, TAWA_AT_##b_is##_(*tawa_b_, tawa_k_, tawa_j_));                                     \
      (*tawa_c_)[tawa_i_][tawa_j_] += tawa_x_ * tawa_y_;                                                     \
    }                                                                                                        \
  } while (0)

#define TAWA_ADD_(held, x) ((held) + (x))
#define TAWA_MAX_(held, x) ((x) > (held) ? (x) : (held))
#define TAWA_REDUCE_(vector, tile, tile_is, combine)                                                         \
  do {                                                                                                       \
    TAWA_LET_(tawa_v_, &(vector));                                                                           \
    TAWA_LET_(tawa_t_, &(tile));                                                                             \
    TAWA_ASSERT_(TAWA_COUNT_(*tawa_v_) == TAWA_ROWS_##tile_is##_(*tawa_t_),                                  \
                 "the vector needs one element for each row or column that is reduced");                     \
    TAWA_FOR_(tawa_i_, TAWA_COUNT_(*tawa_v_)) TAWA_FOR_(tawa_j_, TAWA_COLUMNS_##tile_is##_(*tawa_t_)) {      \
      __typeof__(**tawa_v_) tawa_x_;                                                                         \
      TAWA_SET_(tawa_x_, TAWA_AT_##tile_is##_(*tawa_t_, tawa_i_, tawa_j_));                                  \
      (*tawa_v_)[tawa_i_] = combine((*tawa_v_)[tawa_i_], tawa_x_);                                           \
    }                                                                                                        \
  } while (0)

#endif
