/* Data that passes between all ranks of a group at once. Every collective is made of one or two of these. */
#ifndef EMU_FLOW_H
#define EMU_FLOW_H

#include "group.h"
#include "number.h"

typedef struct {
    char *data;
    size_t bytes;
} emu_range;

typedef struct {
    const char *terms;
    uint64_t turn;                  /* how many collectives this rank has issued before this one */
    bool divided;                   /* otherwise every range of `to` that is not empty is the same */
    const emu_reduction *reduction; /* if set, every range of `from` is the same, and takes the result */
    emu_element element;
    emu_range to[EMU_MAX_RANKS], from[EMU_MAX_RANKS];
} emu_flow;

uint64_t emu_flow_next_turn(const emu_group *group);
void emu_flow_take_turn(emu_group *group);

/* Blocks the host, without the lock, until all ranks have come. If their flows do not fit, all of them fail. */
emu_status emu_flow_link(emu_group *group, const emu_flow *flow, int64_t timeout);

/* The same on the device, as part of a task. Then it moves the data. */
emu_status emu_flow_run(emu_group *group, const emu_flow *flow, const emu_task *task, int64_t timeout);

#endif
