/* The CUDA driver as the emulator exports it. */
#ifndef CCL4J_EMULATOR_CUDA_H
#define CCL4J_EMULATOR_CUDA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/cuda.h>

#ifdef __cplusplus
}
#endif

#endif
