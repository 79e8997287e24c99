// Memory that lives as long as one pass, and lists that grow in it.
#ifndef TAWA_ARENA_H
#define TAWA_ARENA_H

#include <stdarg.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

// Zeroed, and never null.
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

// A zeroed list is empty.
#define LIST(Type)                                                                                           \
  struct {                                                                                                   \
    Type *items;                                                                                             \
    unsigned count, capacity;                                                                                \
  }

#define LIST_PUSH(arena, list, ...)                                                                          \
  do {                                                                                                       \
    __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                                         \
    (list).items = (__typeof__((list).items))arena_grow(arena, (void *)(list).items, (list).count,           \
                                                        &(list).capacity, sizeof pushed_);                   \
    (list).items[(list).count++] = pushed_;                                                                  \
  } while (0)

// Visits a copy of each item, those pushed on the way included.
#define LIST_EACH(item, list)                                                                                \
  for (unsigned at_##item = 0, once_##item = 1; once_##item && at_##item < (list).count; at_##item++)        \
    for (__typeof__ (*(list).items)(item) = (once_##item = 0, (list).items[at_##item]); !once_##item;        \
         once_##item = 1)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// Makes room for one more item, for LIST_PUSH.
void *arena_grow(Arena *arena, void *items, unsigned count, unsigned *capacity, size_t size);

#endif
