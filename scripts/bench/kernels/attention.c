// fp16 attention in which a query sees every key.
#define NAME attention
#define CAUSAL 0
#define NARROW (_Float16)
typedef _Float16 Input;

#include "attention.h"
