/* The memory of other devices, and of other processes. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/ipc.h"
#include "state.h"

static aclError can_access(int32_t *can, int32_t device, int32_t peer) {
    TRY(ascend_check_device(device));
    TRY(ascend_check_device(peer));
    TRY(ascend_not_null(can, "the result pointer"));
    if (device == peer) return emu_refuse(ACL_INVALID_PARAM, "a device is not its own peer");
    *can = 1;
    return ACL_SUCCESS;
}

aclError aclrtDeviceCanAccessPeer(int32_t *can, int32_t device, int32_t peer) {
    emu_enter(__func__);
    return ASCEND_RUN_ON(device, can_access(can, device, peer));
}

static aclError set_access(int32_t peer, uint32_t flags, bool enable) {
    ascend_context *context;
    emu_note("peer=%d", peer);
    TRY(ascend_current(&context));
    TRY(can_access(&(int32_t){0}, context->device->index, peer));
    if (flags) return emu_refuse(ACL_INVALID_PARAM, "the flags must be 0");
    emu_set_peer_access(context->device, &emu_devices[peer], enable);
    return ACL_SUCCESS;
}

aclError aclrtDeviceEnablePeerAccess(int32_t peer, uint32_t flags) {
    emu_enter(__func__);
    return ASCEND_RUN(set_access(peer, flags, true));
}

aclError aclrtDeviceDisablePeerAccess(int32_t peer) {
    emu_enter(__func__);
    return ASCEND_RUN(set_access(peer, 0, false));
}

#if CANN_9
#define KEY_BYTES 65
#define IDS_AT_ONCE 31

/* The id that the host has for this process, which in a container is not its own. No real id is this large. */
static int32_t bare_id(void) { return getpid() + (1 << 22); }

static aclError get_bare_id(int32_t *id) {
    TRY(ascend_current(&(ascend_context *){0}));
    TRY(ascend_not_null(id, "the result pointer"));
    *id = bare_id();
    return ACL_SUCCESS;
}

aclError aclrtDeviceGetBareTgid(int32_t *pid) {
    emu_enter(__func__);
    return ASCEND_RUN(get_bare_id(pid));
}

/* A key fills its buffer, so that one which was cut short is noticed. */
static void write_key(char *key, uint64_t id) {
    snprintf(key, KEY_BYTES, "%016lx%016lx%016lx%016lx", id, ~id, id * 3, id * 5);
}

static aclError read_key(const char *key, ascend_context **context, uint64_t *id) {
    char expected[KEY_BYTES];
    TRY(ascend_current(context));
    TRY(ascend_not_null(key, "the key"));
    if (sscanf(key, "%16lx", id) != 1) *id = 0;
    emu_note("key=%016lx", *id);
    write_key(expected, *id);
    if (strcmp(key, expected) == 0) return ACL_SUCCESS;
    return emu_refuse(RT_PARAM_INVALID, "the key is not what aclrtIpcMemGetExportKey wrote");
}

static aclError to_error(emu_status status) { return status == EMU_UNREACHABLE ? RT_IPC_ERROR : ascend_error(status); }

static aclError export_memory(void *address, size_t bytes, char *key, size_t capacity, uint64_t flags) {
    ascend_context *context;
    uint64_t id;
    emu_note("address=%p bytes=%zu flags=%lu", address, bytes, flags);
    TRY(ascend_current(&context));
    TRY(ascend_not_null(key, "the key"));
    if (ascend_chip == ASCEND_310P)
        return emu_refuse(RT_NOT_SUPPORTED, "a 310P exports only memory of a P2P policy, which is not emulated");
    if (capacity < KEY_BYTES) return emu_refuse(RT_PARAM_INVALID, "a key takes %d bytes, not %zu", KEY_BYTES, capacity);
    if (bytes == 0 || flags > 1) return emu_refuse(RT_PARAM_INVALID, "the size is 0, or the flags are not 0 or 1");
    emu_ipc_terms terms = {.listed_only = flags == ACL_RT_IPC_MEM_EXPORT_FLAG_DEFAULT, .closed_first = true};
    TRY(to_error(emu_ipc_export(context->device, address, bytes, terms, &id)));
    emu_note("key=%016lx", id);
    write_key(key, id);
    return ACL_SUCCESS;
}

aclError aclrtIpcMemGetExportKey(void *address, size_t bytes, char *key, size_t capacity, uint64_t flags) {
    emu_enter(__func__);
    return ASCEND_RUN(export_memory(address, bytes, key, capacity, flags));
}

static aclError admit(const char *key, const int32_t *ids, size_t count) {
    uint64_t id;
    TRY(read_key(key, &(ascend_context *){0}, &id));
    emu_note("count=%zu", count);
    if (!ids || count == 0) return emu_refuse(RT_PARAM_INVALID, "the list of ids is null or empty");
    if (count > IDS_AT_ONCE) return emu_refuse(RT_PARAM_INVALID, "a call takes at most %d ids", IDS_AT_ONCE);
    for (size_t i = 0; i < count; i++) TRY(to_error(emu_ipc_admit(id, ids[i])));
    return ACL_SUCCESS;
}

aclError aclrtIpcMemSetImportPid(const char *key, int32_t *pids, size_t count) {
    emu_enter(__func__);
    return ASCEND_RUN(admit(key, pids, count));
}

static aclError import_memory(void **address, const char *key, uint64_t flags) {
    ascend_context *context;
    uint64_t id;
    TRY(read_key(key, &context, &id));
    TRY(ascend_not_null(address, "the result pointer"));
    if (flags > 1) return emu_refuse(RT_PARAM_INVALID, "the flags are not 0 or 1");
    emu_importer importer = {context->device, bare_id(), flags == ACL_RT_IPC_MEM_IMPORT_FLAG_ENABLE_PEER_ACCESS};
    TRY(to_error(emu_ipc_import(id, importer, address)));
    emu_note("address=%p", *address);
    return ACL_SUCCESS;
}

aclError aclrtIpcMemImportByKey(void **address, const char *key, uint64_t flags) {
    emu_enter(__func__);
    return ASCEND_RUN(import_memory(address, key, flags));
}

static aclError close_key(const char *key) {
    ascend_context *context;
    uint64_t id;
    TRY(read_key(key, &context, &id));
    void *address = emu_ipc_address(id, context->device);
    emu_note("address=%p", address);
    if (address) return to_error(emu_ipc_close(address));
    if (!emu_ipc_is_exported(id)) return emu_refuse(RT_PARAM_INVALID, "the key is not open on this device");
    emu_ipc_withdraw(id);
    return ACL_SUCCESS;
}

aclError aclrtIpcMemClose(const char *key) {
    emu_enter(__func__);
    return ASCEND_RUN(close_key(key));
}
#endif
