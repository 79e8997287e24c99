// fp16 attention in which a query sees the keys up to its own.
#define NAME attention_causal
#define CAUSAL 1
#define NARROW (_Float16)
typedef _Float16 Input;

#include "attention.h"
