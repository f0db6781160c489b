/* Operations in which every rank of a group takes part. */
#ifndef EMU_COLLECTIVE_H
#define EMU_COLLECTIVE_H

#include "group.h"
#include "number.h"

/* Who sends what to whom. A broadcast is only `from_root`, a reduce-scatter `divides_in` and `reduces`, and so on. */
typedef struct {
    bool divides_in;  /* each rank is sent its own part of the input, not all of it */
    bool divides_out; /* what each rank sends has its own part of the output */
    bool from_root, to_root;
    bool reduces;
    bool only_root_has_out;
    bool in_place; /* this rank's part of the input may be its part of the output */
} emu_pattern;

/* A buffer, in elements. Without counts every part has `count`; without offsets the parts follow one another. */
typedef struct {
    const void *address;
    uint64_t count;
    const uint64_t *counts, *offsets;
} emu_side;

/* The caller's own memory, which it must leave alone until the collective has ended. */
typedef struct {
    const void *address;
    size_t bytes;
} emu_loan;

typedef struct {
    emu_pattern pattern;
    unsigned link; /* below 64: collectives with the same number share their first, blocking call */
    emu_element element;
    emu_reduction reduction;
    uint32_t root;
    emu_side in, out;
    emu_loan loans[4];
    char terms[EMU_TERMS_BYTES]; /* what all ranks must agree on, as a person would read it */
    int64_t timeout;
} emu_collective;

/* Adds to the terms, and to the call's line in the log. */
void emu_collective_add_term(emu_collective *collective, const char *name, uint64_t value);

/* Checks the buffers, and makes the task. A collective without data is a barrier. */
emu_status emu_collective_prepare(emu_group *group, emu_device *device, const emu_collective *collective,
                                  emu_task **task);

#endif
