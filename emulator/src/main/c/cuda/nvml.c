/* As much of the management library as shows that it is there. NCCL opens it by name, and cannot start without it. */
#include "state.h"

int nvmlInit_v2(void) { return 0; }
