/* Like CANN's runtime, this library takes over SIGSEGV as it loads. */
#include <stdlib.h>

#include "state.h"

__attribute__((constructor)) static void load(void) {
    if (strcmp(getenv("ASCEND_COREDUMP_SIGNAL") ?: "", "none") != 0) ascend_take_over_sigsegv();
}
