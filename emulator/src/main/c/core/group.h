/* Groups of ranks, which are threads or processes of one host, and the messages between them. */
#ifndef EMU_GROUP_H
#define EMU_GROUP_H

#include "stream.h"

#define EMU_MAX_RANKS EMU_MAX_DEVICES
#define EMU_TERMS_BYTES 200

typedef struct emu_segment emu_segment;

/* What the ranks pass around in order to meet. It serves one group, and only while its maker lives. */
typedef struct {
    uint64_t id;
    int64_t expiry;
} emu_ticket;

/* Where a rank says that it is. All ranks really share one host, but a rank table or a setting can make it several. */
typedef struct {
    int host, device;
} emu_seat;

typedef struct {
    emu_segment *segment;
    uint32_t size, rank;
    uint32_t hosts; /* how many the ranks are on */
    bool symmetric; /* each of them has the same number of ranks */
    atomic_bool left;
    int holders;
    uint64_t collective_links; /* a bit for each that has been made */
    emu_status collective_failure;
} emu_group;

emu_status emu_ticket_issue(emu_ticket *ticket, int64_t timeout);

/* The open ticket that goes by this name on the host. The first rank to ask issues it. */
emu_status emu_ticket_by_name(uint64_t name, emu_ticket *ticket, int64_t timeout);

/* Removes the names of tickets that are no longer open. */
void emu_ticket_drop_names(void);

typedef struct {
    emu_ticket ticket;
    uint32_t size, rank;
    emu_seat seat;
    int claimant; /* who in this process uses the ticket, which serves each only once */
    const char *terms;
    const atomic_bool *withdrawn; /* may be null; setting it ends the wait, and the peers are not told */
} emu_applicant;

/* Blocks, without the lock, until all ranks have come. They must bring the same size and the same terms. */
emu_status emu_group_join(const emu_applicant *applicant, emu_group **group);

/* Where a rank has said that it is. */
emu_seat emu_group_seat(const emu_group *group, uint32_t rank);

/* Joining gives the first hold. */
emu_group *emu_group_hold(emu_group *group);
void emu_group_release(emu_group *group);

/* Breaks this rank's waits, now and later. The peers are not told. */
void emu_group_leave(emu_group *group);

/* Serves the stall that was injected into the setting up of a task's links, without the lock. Leaving ends it. */
void emu_group_stall_link(const emu_group *group, const emu_task *task);

/* Tells the peers that this rank will queue nothing more. */
void emu_group_sign_off(emu_group *group);

/* Blocks, without the lock, until all ranks have signed off or this one has left. */
emu_status emu_group_await_sign_offs(emu_group *group);

#endif
