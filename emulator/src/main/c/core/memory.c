#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "block.h"

#define ARENA_BYTES (UINT64_C(16) << 30)

/* Device memory gets its junk a page at a time, on first use, so that a large allocation costs the host nothing. */
#define PAGE_BYTES ((size_t)256 << 10)

typedef struct arena {
    uintptr_t start, next, end;
    struct arena *older;
} arena;

static void *blocks;
static arena *arenas;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static void *map(size_t bytes, int protection) {
    void *mapped = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* Addresses are aligned as the vendor promises and no more, with a gap between neighbours. Returns 0 on failure. */
static uintptr_t reserve_address(size_t bytes) {
    size_t alignment = emu_settings.alignment, room = round_up(bytes, 2 * alignment) + 2 * alignment;
    if (!arenas || arenas->end - arenas->next < room) {
        size_t length = round_up(room, ARENA_BYTES);
        uintptr_t start = (uintptr_t)map(length, PROT_NONE);
        if (!start) return 0;
        arena *added = emu_new(sizeof *added);
        *added = (arena){start, start, start + length, arenas};
        arenas = added;
    }
    arenas->next += room;
    return arenas->next - room + alignment;
}

static bool is_device_address(const void *address) {
    for (arena *each = arenas; each; each = each->older)
        if ((uintptr_t)address >= each->start && (uintptr_t)address < each->end) return true;
    return false;
}

/* Blocks that overlap compare as equal, so a one-byte key finds the block around it. */
static int compare(const void *left, const void *right) {
    const emu_block *a = left, *b = right;
    if (a->address < b->address) return b->address - a->address < a->bytes ? 0 : -1;
    return a->address - b->address < b->bytes ? 0 : 1;
}

emu_block *emu_block_find(const void *address) {
    emu_block key = {.address = (uintptr_t)address, .bytes = 1};
    emu_block **found = tfind(&key, &blocks, compare);
    return found ? *found : NULL;
}

void emu_block_touch(emu_block *block, size_t offset, size_t bytes) {
    if (block->imported) return;
    for (size_t page = offset / PAGE_BYTES; page * PAGE_BYTES < offset + bytes; page++) {
        if (block->filled[page]) continue;
        size_t left = block->bytes - page * PAGE_BYTES;
        memset(block->data + page * PAGE_BYTES, block->junk, left < PAGE_BYTES ? left : PAGE_BYTES);
        block->filled[page] = true;
    }
}

static void release(emu_block *block) {
    if (--block->holders > 0) return;
    munmap(block->data, block->bytes);
    free(block);
}

emu_block *emu_block_add(emu_device *device, size_t bytes) {
    static unsigned made;
    uintptr_t address = device ? reserve_address(bytes) : 0;
    if (device && !address) return NULL;
    char *data = map(bytes, PROT_READ | PROT_WRITE);
    if (!data) return NULL;
    emu_block *block = emu_new(sizeof *block + bytes / PAGE_BYTES + 1);
    block->address = device ? address : (uintptr_t)data;
    block->bytes = bytes;
    block->device = device;
    block->data = data;
    block->holders = 1;
    block->junk = (unsigned char)(0xA1 + made++ % 61);
    tsearch(block, &blocks, compare);
    return block;
}

void emu_block_remove(emu_block *block) {
    if (block->holders > 1)
        emu_violation(EMU_RULE_FREED_IN_USE, "%p is freed while queued work uses it", (void *)block->address);
    tdelete(block, &blocks, compare);
    block->freed = true;
    release(block);
}

emu_status emu_allocate(emu_device *device, size_t bytes, void **address) {
    if (!address) return emu_refuse(EMU_INVALID, "the result pointer is null");
    if (bytes == 0) return emu_refuse(EMU_INVALID, "the size is 0");
    if (device) TRY(emu_charge(device, bytes));
    emu_block *block = bytes <= emu_settings.device_bytes ? emu_block_add(device, bytes) : NULL;
    if (!block) {
        if (device) emu_refund(device, bytes);
        return emu_fail(EMU_NO_MEMORY, "the host cannot provide %zu bytes", bytes);
    }
    if (!device) emu_block_touch(block, 0, bytes);
    *address = (void *)block->address;
    return EMU_OK;
}

emu_status emu_free(emu_device *device, void *address) {
    emu_block *block = emu_block_find(address);
    if (!block || block->address != (uintptr_t)address || block->device != device)
        return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS, "%p is not the start of a live allocation of %s",
                             address, device ? "this device" : "pinned host memory");
    if (block->imported)
        return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS, "%p is imported, and must be closed instead",
                             address);
    if (block->before_free) block->before_free(block);
    if (device) emu_refund(device, block->bytes);
    emu_block_remove(block);
    return EMU_OK;
}

emu_status emu_check_range(emu_device *device, const void *address, size_t bytes) {
    if (!address) return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS, "an address is null");
    if (is_device_address(address) != (device != NULL))
        return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS, "%p is not %s memory", address,
                             device ? "device" : "host");
    emu_block *block = emu_block_find(address);
    if (!block)
        return device ? emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS,
                                      "%p was freed, or lies outside every allocation", address)
                      : EMU_OK;
    if (block->device != device && !(device->peers & emu_bit(block->device->index)))
        return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS, "%p belongs to device %d", address,
                             block->device->index);
    size_t offset = (uintptr_t)address - block->address;
    if (bytes > block->bytes - offset)
        return emu_refuse_by(EMU_RULE_BAD_ADDRESS, EMU_BAD_ADDRESS,
                             "%zu bytes at offset %zu overrun an allocation of %zu bytes", bytes, offset, block->bytes);
    return EMU_OK;
}

emu_status emu_span_open(emu_span *span, emu_device *device, const void *address, size_t bytes, bool writes) {
    TRY(emu_check_range(device, address, bytes));
    emu_block *block = emu_block_find(address);
    *span = (emu_span){.block = block, .data = (char *)address, .bytes = bytes, .writes = writes};
    if (block) {
        size_t offset = (uintptr_t)address - block->address;
        emu_block_touch(block, offset, bytes);
        span->data = block->data + offset;
        block->holders++;
    }
    return EMU_OK;
}

void emu_span_set_busy(const emu_span *span, bool busy) {
    if (span->block && span->writes) span->block->busy_writers += busy ? 1 : -1;
}

void emu_span_close(emu_span *span) {
    if (span->block) release(span->block);
    *span = (emu_span){0};
}

bool emu_is_pinned(const void *address) {
    emu_block *block = emu_block_find(address);
    return block && !block->device;
}

emu_allocation emu_allocation_at(const void *address) {
    emu_block *block = emu_block_find(address);
    if (!block) return (emu_allocation){0};
    return (emu_allocation){(void *)block->address, block->bytes, block->device, block->foreign};
}

bool emu_span_freed(const emu_span *span) { return span->block && span->block->freed; }

bool emu_spans_collide(const emu_span *a, const emu_span *b) {
    if (a->block != b->block || !(a->writes || b->writes) || a->indexed || b->indexed) return false;
    uintptr_t a_start = (uintptr_t)a->data, a_end = a_start + a->bytes;
    uintptr_t b_start = (uintptr_t)b->data, b_end = b_start + b->bytes;
    if (a_start >= b_end || b_start >= a_end) return false;
    /* A sparse span is only known to touch its first and last byte. */
    if (a->sparse && b->sparse) return a_start == b_start || a_end == b_end;
    if (a->sparse) return a_start >= b_start || a_end <= b_end;
    return !b->sparse || b_start >= a_start || b_end <= a_end;
}
