#include "device.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

emu_settings_t emu_settings;
emu_device emu_devices[EMU_MAX_DEVICES];

emu_status emu_read_number(const char *name, int64_t least, int64_t most, int64_t *value) {
    const char *text = getenv(name);
    if (!text || !*text) return EMU_OK;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number < least || number > most)
        return emu_refuse(EMU_INVALID, "%s=%s is not a whole number from %" PRId64 " to %" PRId64, name, text, least,
                          most);
    *value = number;
    return EMU_OK;
}

static void add_device(int physical) {
    emu_device *device = &emu_devices[emu_settings.device_count];
    device->index = emu_settings.device_count++;
    device->physical = physical;
    emu_condition_init(&device->progress);
}

/* The list ends, without a word, at the first entry that is not an id, is repeated or is out of order. */
static void add_listed_devices(const char *list, bool ascending, int64_t installed) {
    for (uint64_t listed = 0; isdigit((unsigned char)*list);) {
        char *end;
        long id = strtol(list, &end, 10);
        if (id >= installed || (ascending ? listed >> id : listed >> id & 1)) return;
        add_device((int)id);
        if (*end != ',') return;
        listed |= emu_bit((int)id);
        list = end + 1;
    }
}

emu_status emu_start(emu_vendor vendor) {
    int64_t installed = 8, mebibytes = 64 * 1024, delay = 500, connect_timeout = 0, aligned_copies = 0;
    TRY(emu_read_number("CCL4J_EMULATOR_DEVICES", 0, EMU_MAX_DEVICES, &installed));
    int64_t per_host = EMU_MAX_DEVICES;
    TRY(emu_read_number("CCL4J_EMULATOR_DEVICES_PER_HOST", 1, EMU_MAX_DEVICES, &per_host));
    TRY(emu_read_number("CCL4J_EMULATOR_MEMORY_MIB", 1, 1024 * 1024, &mebibytes));
    TRY(emu_read_number("CCL4J_EMULATOR_DELAY_US", 0, INT32_MAX, &delay));
    TRY(emu_read_number("CCL4J_EMULATOR_CONNECT_TIMEOUT_MS", 1, INT32_MAX, &connect_timeout));
    TRY(emu_read_number("CCL4J_EMULATOR_ALIGNED_COPIES", 0, 1, &aligned_copies));
    emu_settings = (emu_settings_t){.device_bytes = (uint64_t)mebibytes * EMU_MIB,
                                    .devices_per_host = (int)per_host,
                                    .delay = delay * 1000,
                                    .connect_timeout = connect_timeout * EMU_MILLISECOND,
                                    .aligned_copies = aligned_copies,
                                    .alignment = vendor.alignment};
    if (vendor.visible) add_listed_devices(vendor.visible, vendor.ascending, installed);
    else
        for (int id = 0; id < installed; id++) add_device(id);
    return EMU_OK;
}

bool emu_set_peer_access(emu_device *device, const emu_device *peer, bool enable) {
    uint64_t before = device->peers;
    device->peers = enable ? before | emu_bit(peer->index) : before & ~emu_bit(peer->index);
    return device->peers != before;
}

emu_status emu_charge(emu_device *device, uint64_t bytes) {
    uint64_t left = emu_settings.device_bytes - device->used_bytes;
    if (bytes > left)
        return emu_fail(EMU_NO_MEMORY, "device %d is out of memory: %" PRIu64 " bytes wanted, %" PRIu64 " free",
                        device->index, bytes, left);
    device->used_bytes += bytes;
    return EMU_OK;
}

void emu_refund(emu_device *device, uint64_t bytes) { device->used_bytes -= bytes; }
