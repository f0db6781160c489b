/* The CUDA driver as the emulator exports it. */
#ifndef CCL4J_EMULATOR_CUDA_H
#define CCL4J_EMULATOR_CUDA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/cuda.h>

typedef void *CUgraph;

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuCtxGetDevice(CUdevice *device);
CUresult cuCtxSynchronize(void);
CUresult cuCtxDisablePeerAccess(CUcontext peer);

CUresult cuEventSynchronize(CUevent event);
CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument);

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address);
CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t bytes);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes);
CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy);
CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy);

/* A capture takes no work, and its graph is null. */
CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);

#ifdef __cplusplus
}
#endif

#endif
