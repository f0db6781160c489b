/*
 * The shared memory of one group. Only group.c, ticket.c, exchange.c and flow.c look inside.
 *
 * A mutex that survives its holder's death guards everything but slots, boards and notices. Nobody watches for death:
 * as on the hardware, a rank whose peer has gone waits until its time is up.
 */
#ifndef EMU_SEGMENT_H
#define EMU_SEGMENT_H

#include "group.h"

/* Data passes through windows this small whatever the communicator's buffer size, which is only charged. */
#define EMU_SLOTS 2
#define EMU_SLOT_BYTES ((size_t)128 << 10)
#define EMU_BOARD_BYTES ((size_t)128 << 10)

/* A rank blocks in two independent places: in a call on the host, and in a task on the device. */
typedef enum { EMU_ON_HOST, EMU_ON_DEVICE, EMU_PLACES } emu_place;

typedef enum { EMU_LINK_SEND, EMU_LINK_RECEIVE, EMU_LINK_BATCH, EMU_LINK_KINDS } emu_link_kind;

typedef struct {
    _Atomic uint32_t bell;
    bool asleep; /* and nothing has changed for it since it looked */
    bool deadlocked;
    uint64_t awaited; /* a bit for each rank that could wake it */
    char doing[64];
} emu_waiter;

typedef struct {
    bool open;
    int type;
    uint64_t count;
} emu_link_end;

/* The one message that a rank is sending. */
typedef struct {
    uint64_t serial;
    enum { EMU_OFFER_NONE, EMU_OFFER_OPEN, EMU_OFFER_ACCEPTED, EMU_OFFER_MISMATCHED } state;
    uint32_t to;
    bool batched;
    int type;
    uint64_t count;
    uint64_t produced, consumed; /* slots */
} emu_offer;

/* What a rank tells the others about the flow that it begins. */
typedef struct {
    char terms[EMU_TERMS_BYTES];
    uint64_t turn;
    int64_t time;
    size_t sends[EMU_MAX_RANKS], expects[EMU_MAX_RANKS];
} emu_notice;

typedef struct {
    uint64_t round;
    uint64_t present; /* a bit for each rank */
} emu_meeting;

typedef struct {
    emu_waiter waiters[EMU_PLACES];
    emu_link_end links[EMU_MAX_RANKS][EMU_LINK_KINDS];
    emu_offer offer;
    uint64_t wanted;        /* a bit for each rank from which its running exchange has yet to receive */
    _Atomic uint64_t turns; /* the collectives that it has issued */
    emu_notice notices[EMU_PLACES][2];
    _Alignas(64) char slots[EMU_SLOTS][EMU_SLOT_BYTES];
    _Alignas(64) char boards[2][EMU_BOARD_BYTES];
} emu_member;

struct emu_segment {
    pthread_mutex_t mutex;
    _Atomic uint32_t arrival_bell;
    uint32_t size, arrived;
    _Atomic uint64_t signed_off; /* a bit for each rank */
    char terms[EMU_TERMS_BYTES];
    emu_status failure;
    char reason[EMU_TEXT_BYTES];
    struct {
        bool taken;
        emu_seat seat;
    } ranks[EMU_MAX_RANKS];
    emu_meeting meetings[EMU_PLACES];
    emu_member members[EMU_MAX_RANKS];
};

void emu_segment_lock(emu_segment *segment);
void emu_segment_unlock(emu_segment *segment);

/* Tells a rank that something it may be waiting for has changed. */
void emu_ring(emu_group *group, uint32_t rank, emu_place place);

/*
 * Sleeps, without the segment's mutex, until rung or for a short while. Fails if the deadline has passed, if the group
 * was left, or if every rank that could wake this one is itself asleep for good.
 */
emu_status emu_doze(emu_group *group, emu_place place, uint64_t awaited, int64_t deadline, const char *doing);

#endif
