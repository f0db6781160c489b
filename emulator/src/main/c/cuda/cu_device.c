/* Devices, their contexts, and access between them. */
#include <stdio.h>

#include "state.h"

static int check_device(CUdevice device) {
    TRY(cuda_running());
    if (device >= 0 && device < emu_settings.device_count) return 0;
    return emu_refuse(CU_INVALID_DEVICE, "there is no device %d among %d", device, emu_settings.device_count);
}

static int answer(int *result, int value) {
    TRY(cuda_not_null(result, "the result pointer"));
    *result = value;
    return 0;
}

CUresult cuDeviceGetCount(int *count) {
    emu_enter(__func__);
    return CUDA_RUN_ON(CUDA_NO_DEVICE, cuda_running() ?: answer(count, emu_settings.device_count));
}

/* Like cuDeviceGetUuid_v2, it serves to list the devices, so a fault for one device does not strike it. */
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    emu_enter(__func__);
    return CUDA_RUN_ON(CUDA_NO_DEVICE, check_device(ordinal) ?: answer(device, ordinal));
}

static int get_name(char *name, int capacity) {
    if (!name || capacity <= 0) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    snprintf(name, (size_t)capacity, "NVIDIA H100 80GB HBM3");
    return 0;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
    emu_enter(__func__);
    return CUDA_RUN_ON(device, check_device(device) ?: get_name(name, capacity));
}

/* It follows the physical device, however the process numbers it. */
static int get_uuid(CUuuid *uuid, const emu_device *device) {
    TRY(cuda_not_null(uuid, "the result pointer"));
    emu_seal(uuid, sizeof *uuid, &device->physical, sizeof device->physical);
    return 0;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    emu_enter(__func__);
    return CUDA_RUN_ON(CUDA_NO_DEVICE, check_device(device) ?: get_uuid(uuid, &emu_devices[device]));
}

static int get_attribute(int *value, int attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return answer(value, CUDA_MAX_PITCH);
    case ATTRIBUTE_UNIFIED_ADDRESSING: return answer(value, 1);
    case ATTRIBUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case ATTRIBUTE_CAPABILITY_MINOR: return answer(value, 0);
    default: return emu_refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated", attribute);
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    emu_enter(__func__);
    return CUDA_RUN_ON(device, check_device(device) ?: get_attribute(value, attribute));
}

static int retain(CUcontext *handle, CUdevice device) {
    TRY(check_device(device));
    TRY(cuda_not_null(handle, "the result pointer"));
    cuda_context *context = &cuda_contexts[device];
    if (context->uses++ == 0) {
        context->handle = emu_handle_open(EMU_CONTEXT, context);
        context->legacy = emu_stream_open(context->device, context->handle);
        context->device->stop_on_failure = true;
    }
    *handle = context->handle;
    return 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    emu_enter(__func__);
    return CUDA_RUN_ON(device, retain(context, device));
}

static int release(CUdevice device) {
    TRY(check_device(device));
    cuda_context *context = &cuda_contexts[device];
    if (context->uses == 0) return emu_refuse(CU_INVALID_CONTEXT, "the context is released more often than retained");
    if (--context->uses > 0) return 0;
    emu_mark_set(&context->latest_launch, NULL);
    emu_device_reset(context->device);
    emu_handle_close(context->handle);
    *context = (cuda_context){.device = context->device};
    return 0;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    emu_enter(__func__);
    return CUDA_RUN_ON(device, release(device));
}

static int set_current(CUcontext handle) {
    TRY(handle ? cuda_find_context(handle, &(cuda_context *){0}) : cuda_running());
    cuda_current_handle = handle;
    return 0;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    emu_enter_quietly(__func__);
    return CUDA_RUN_ON(cuda_device_of(context), set_current(context));
}

static int get_current(CUcontext *handle) {
    TRY(cuda_running());
    TRY(cuda_not_null(handle, "the result pointer"));
    *handle = cuda_current_handle;
    return 0;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    emu_enter_quietly(__func__);
    return CUDA_RUN(get_current(context));
}

CUresult cuCtxGetDevice(CUdevice *device) {
    cuda_context *context;
    emu_enter_quietly(__func__);
    return CUDA_RUN(cuda_current(&context) ?: answer(device, context->device->index));
}

CUresult cuCtxSynchronize(void) {
    cuda_context *context;
    emu_enter(__func__);
    return CUDA_RUN(cuda_current(&context) ?: cuda_check_no_capture()
                        ?: cuda_task_error(emu_streams_await(context->handle)));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    emu_enter(__func__);
    return CUDA_RUN_ON(device, check_device(device) ?: check_device(peer) ?: answer(can, device != peer));
}

static int set_peer_access(CUcontext peer_handle, unsigned int flags, bool enable) {
    cuda_context *context, *peer;
    TRY(cuda_current(&context));
    TRY(cuda_find_context(peer_handle, &peer));
    emu_note("peer=%d", peer->device->index);
    if (flags) return emu_refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (peer == context) return emu_refuse(CU_INVALID_DEVICE, "a device is not its own peer");
    if (emu_set_peer_access(context->device, peer->device, enable)) return 0;
    /* Others in the process may have enabled it, and no call tells. */
    if (enable) return emu_fail(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already on");
    return emu_refuse(CU_PEER_ACCESS_NOT_ENABLED, "peer access is off");
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned int flags) {
    emu_enter(__func__);
    return CUDA_RUN(set_peer_access(peer, flags, true));
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    emu_enter(__func__);
    return CUDA_RUN(set_peer_access(peer, 0, false));
}
