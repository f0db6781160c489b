#include "handle.h"

#include <search.h>
#include <stdlib.h>

#include "call.h"

typedef struct {
    uintptr_t value;
    emu_kind kind;
    void *object;
} entry;

static void *entries;

/* Handles look like pointers that need all 64 bits, but point at nothing. */
static uintptr_t last_value = UINT64_C(0x00E5000000000000);

static int compare(const void *left, const void *right) {
    uintptr_t a = ((const entry *)left)->value, b = ((const entry *)right)->value;
    return (a > b) - (a < b);
}

static entry *find(const void *handle) {
    entry **found = tfind(&(entry){.value = (uintptr_t)handle}, &entries, compare);
    return found ? *found : NULL;
}

void *emu_handle_open(emu_kind kind, void *object) {
    entry *added = emu_new(sizeof *added);
    *added = (entry){last_value += 16, kind, object};
    tsearch(added, &entries, compare);
    return (void *)added->value;
}

void *emu_handle_find(emu_kind kind, const void *handle) {
    entry *found = find(handle);
    return found && found->kind == kind ? found->object : NULL;
}

void emu_handle_close(const void *handle) {
    entry *found = find(handle);
    if (found) tdelete(found, &entries, compare);
    free(found);
}
