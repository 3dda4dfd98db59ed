#include "proto/base/memory.h"

#include <stdlib.h>

memory_source_t memory_source = {realloc, free, NULL};
