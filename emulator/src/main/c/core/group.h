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

/* Where a rank says that it is. All ranks really share one host, but a rank table can name several. */
typedef struct {
    int host, device;
} emu_seat;

typedef struct {
    emu_segment *segment;
    uint32_t size, rank;
    atomic_bool left; /* setting it breaks this rank's waits; the peers are not told */
    int holders;
    uint64_t collective_links; /* a bit for each that has been made */
    emu_status collective_failure;
} emu_group;

typedef struct {
    bool sends;
    uint32_t peer;
    int type;
    uint64_t count;
    const emu_span *span;
} emu_message;

/* Messages that start together. A batched message never matches one that is not. */
typedef struct {
    bool batched;
    size_t count;
    emu_message *messages;
} emu_exchange;

emu_status emu_ticket_issue(emu_ticket *ticket, int64_t timeout);

/* The open ticket that goes by this name on the host. The first rank to ask issues it. */
emu_status emu_ticket_by_name(uint64_t name, emu_ticket *ticket, int64_t timeout);

/* Removes the names of tickets that are no longer open. */
void emu_ticket_drop_names(void);

/* Blocks, without the lock, until all ranks have come. They must bring the same size and the same terms. */
emu_status emu_group_join(emu_ticket ticket, uint32_t size, uint32_t rank, int host, emu_device *device,
                          const char *terms, emu_group **group);

/* Joining gives the first hold. */
emu_group *emu_group_hold(emu_group *group);
void emu_group_release(emu_group *group);

/* Blocks, without the lock, until each peer that the exchange names has made a matching call, now or earlier. */
emu_status emu_exchange_link(emu_group *group, const emu_exchange *exchange, int64_t timeout);

/*
 * Moves the data, as part of a task and so without the lock. Sends go one after another in the order given, and so do
 * receives, but neither kind holds up the other. A send ends only when its receive has. Messages to oneself must pair
 * up, and empty messages are skipped.
 */
emu_status emu_exchange_run(emu_group *group, const emu_exchange *exchange, const emu_task *task, int64_t timeout);

#endif
