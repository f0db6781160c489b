/* The calls that need no device. */
#include <stdlib.h>

#include "state.h"

#define DRIVER_VERSION 13000
#define ALIGNMENT 256

static const struct {
    int code;
    const char *name, *text;
} ERRORS[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CU_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialised"},
    {CUDA_ERROR_STUB_LIBRARY, "CUDA_ERROR_STUB_LIBRARY", "the driver is a stub"},
    {CUDA_ERROR_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "there is no device"},
    {CU_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device"},
    {CU_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid context"},
    {CU_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {CU_ILLEGAL_STATE, "CUDA_ERROR_ILLEGAL_STATE", "not allowed in this state"},
    {CU_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "not found"},
    {CUDA_ERROR_NOT_READY, "CUDA_ERROR_NOT_READY", "not ready"},
    {CU_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "a task touched an illegal address"},
    {CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", "peer access is already on"},
    {CU_PEER_ACCESS_NOT_ENABLED, "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "peer access is off"},
    {CU_CONTEXT_IS_DESTROYED, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "the context is destroyed"},
    {CU_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "a task failed"},
    {CU_NOT_PERMITTED, "CUDA_ERROR_NOT_PERMITTED", "not permitted"},
    {CU_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {CU_CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not permitted during a capture"},
    {CU_CAPTURE_INVALIDATED, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "an earlier error has spoilt the capture"},
    {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "it would wait for a capturing stream"},
    {CU_CAPTURE_WRONG_THREAD, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", "another thread has begun the capture"},
    {CU_UNKNOWN, "CUDA_ERROR_UNKNOWN", "unknown error"}};

static int init(unsigned int flags) {
    if (flags) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (cuda_started) return 0;
    TRY(cuda_error(emu_start((emu_vendor){getenv("CUDA_VISIBLE_DEVICES"), .alignment = ALIGNMENT})));
    if (emu_settings.device_count == 0) return emu_fail(CUDA_ERROR_NO_DEVICE, "no device is visible");
    for (int i = 0; i < emu_settings.device_count; i++) cuda_contexts[i].device = &emu_devices[i];
    cuda_started = true;
    return 0;
}

CUresult cuInit(unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN_ON(CUDA_NO_DEVICE, init(flags));
}

static int get_version(int *version) {
    TRY(cuda_not_null(version, "the result pointer"));
    *version = DRIVER_VERSION;
    return 0;
}

CUresult cuDriverGetVersion(int *version) {
    emu_enter(__func__);
    return CUDA_RUN_ON(CUDA_NO_DEVICE, get_version(version));
}

/* As in the real driver, a code that it does not know gives a null text. */
static CUresult describe(int code, const char **result, bool by_name) {
    if (!result) return CUDA_ERROR_INVALID_VALUE;
    *result = NULL;
    for (size_t i = 0; i < EMU_LENGTH(ERRORS); i++)
        if (ERRORS[i].code == code) *result = by_name ? ERRORS[i].name : ERRORS[i].text;
    return *result ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **name) { return describe(code, name, true); }

CUresult cuGetErrorString(CUresult code, const char **text) { return describe(code, text, false); }
