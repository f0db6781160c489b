/* The emulator's settings, and the devices that this process sees. */
#ifndef EMU_DEVICE_H
#define EMU_DEVICE_H

#include "call.h"

#define EMU_MAX_DEVICES 64
#define EMU_MIB (UINT64_C(1) << 20)

/* The failure of a queued task, kept until the host asks. */
typedef struct {
    emu_status status;
    uint64_t task;
    char text[EMU_TEXT_BYTES];
} emu_fault;

typedef struct {
    int index;    /* as this process numbers it */
    int physical; /* as the host numbers it */
    uint64_t used_bytes;
    uint64_t peers; /* a bit for each device, by index, whose memory this one may touch */
    int streams;
    bool stop_on_failure;
    emu_fault stopped_by;
    pthread_cond_t progress; /* broadcast whenever something on the device ends */
} emu_device;

typedef struct {
    int device_count;
    int devices_per_host;
    uint64_t device_bytes;
    int64_t delay;
    int64_t connect_timeout; /* 0 leaves it to the vendor's own setting */
    bool aligned_copies;
    size_t alignment;
} emu_settings_t;

extern emu_settings_t emu_settings;
extern emu_device emu_devices[EMU_MAX_DEVICES];

typedef struct {
    const char *visible; /* a list of physical ids, or null for all */
    bool ascending;      /* the list must be */
    size_t alignment;    /* of device memory */
} emu_vendor;

/* Reads the settings. */
emu_status emu_start(emu_vendor vendor);

/* Reads a whole number from the environment. An unset or empty variable leaves `value` alone. */
emu_status emu_read_number(const char *name, int64_t least, int64_t most, int64_t *value);

static inline uint64_t emu_bit(int position) { return UINT64_C(1) << position; }

/* The host that a collective library takes the device to be on. All really are on one. */
static inline int emu_host_of(const emu_device *device) { return device->index / emu_settings.devices_per_host; }

/* Access goes one way. Returns whether anything has changed. */
bool emu_set_peer_access(emu_device *device, const emu_device *peer, bool enable);

/* Takes device memory out of the budget, with no real memory behind it. */
emu_status emu_charge(emu_device *device, uint64_t bytes);
void emu_refund(emu_device *device, uint64_t bytes);

#endif
