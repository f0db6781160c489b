/* NCCL as the emulator exports it. */
#ifndef CCL4J_EMULATOR_NCCL_H
#define CCL4J_EMULATOR_NCCL_H

#include "cuda.h"

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/nccl.h>

#ifdef __cplusplus
}
#endif

#endif
