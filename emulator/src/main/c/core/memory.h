/*
 * Device memory and pinned host memory.
 *
 * A device address lies in a range that the host can neither read nor write, and is never used twice. The bytes
 * behind it live elsewhere, and are reached only through a span.
 */
#ifndef EMU_MEMORY_H
#define EMU_MEMORY_H

#include "device.h"

#define EMU_ALIGNMENT 64

typedef struct emu_block emu_block;

/* A checked range of memory. Its bytes stay valid until it is closed, even if the program frees them. */
typedef struct {
    emu_block *block; /* null for pageable host memory */
    char *data;
    size_t bytes;
    bool writes;
    bool sparse;  /* only some bytes of the range are touched */
    bool indexed; /* which of its bytes are touched is not known until the task runs */
} emu_span;

/* A null device stands for the host in all of these. */
emu_status emu_allocate(emu_device *device, size_t bytes, void **address);
emu_status emu_free(emu_device *device, void *address);
emu_status emu_check_range(emu_device *device, const void *address, size_t bytes);
emu_status emu_span_open(emu_span *span, emu_device *device, const void *address, size_t bytes, bool writes);

/* Brackets the time in which a task uses the span without the lock. */
void emu_span_set_busy(const emu_span *span, bool busy);

/* Harmless on a zeroed span. */
void emu_span_close(emu_span *span);

bool emu_is_pinned(const void *address);

/* The live allocation around an address, or all zeros. */
typedef struct {
    void *start;
    size_t bytes;
    emu_device *device;
    bool foreign; /* imported from another physical device */
} emu_allocation;

emu_allocation emu_allocation_at(const void *address);

/* Needs no lock. */
bool emu_span_freed(const emu_span *span);

/* Whether the two certainly share a byte that one of them writes. */
bool emu_spans_collide(const emu_span *a, const emu_span *b);

#endif
