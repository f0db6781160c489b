/* Sends and receives between the ranks of a group. A send ends only when its receive has. */
#ifndef EMU_EXCHANGE_H
#define EMU_EXCHANGE_H

#include "group.h"

typedef struct {
    bool sends;
    uint32_t peer;
    int type;
    uint64_t count;
    const emu_span *span;
} emu_message;

typedef enum {
    EMU_PLAIN,
    /* Matches only its own kind. Sends go one after another, and so do receives, but neither holds up the other. */
    EMU_BATCHED,
    /* Only the messages of one direction and peer go one after another. Even an empty one must be matched. */
    EMU_CONCURRENT
} emu_exchange_kind;

/* The task for messages that start together. Its link waits until each peer has made a matching call, ever. */
typedef struct {
    emu_task task;
    emu_group *group;
    emu_exchange_kind kind;
    int64_t timeout;
    size_t count;
    emu_message messages[];
} emu_exchange;

/* The caller fills in the messages, and opens one of the task's spans for each that is not empty. */
emu_exchange *emu_exchange_new(emu_group *group, emu_exchange_kind kind, size_t count, int64_t timeout);

/* The messages to oneself must pair up in number, count and type, and nothing may overlap a receive. */
emu_status emu_exchange_check(emu_exchange *exchange);

#endif
