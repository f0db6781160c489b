/* An allocation. Only memory.c and ipc.c look inside. */
#ifndef EMU_BLOCK_H
#define EMU_BLOCK_H

#include <stdatomic.h>

#include "memory.h"

struct emu_block {
    uintptr_t address;
    size_t bytes;
    emu_device *device;
    char *data; /* a mapping of its own, so that an export can put a file in its place */
    int holders, busy_writers;
    atomic_bool freed;
    bool imported, foreign;
    void (*before_free)(emu_block *block); /* may be null */
    unsigned char junk;
    bool filled[];
};

emu_block *emu_block_find(const void *address);

/* Charges nothing to the device. Null if the host has no room. */
emu_block *emu_block_add(emu_device *device, size_t bytes);
void emu_block_remove(emu_block *block);

/* Gives the junk to those bytes of the range that have never been used. */
void emu_block_touch(emu_block *block, size_t offset, size_t bytes);

#endif
