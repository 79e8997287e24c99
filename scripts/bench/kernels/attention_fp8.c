// e4m3 attention in which a query sees every key.
#include <tawa.h>

#define NAME attention_fp8
#define CAUSAL 0
#define NARROW tawa_to_e4m3
typedef tawa_e4m3 Input;

#include "attention.h"
