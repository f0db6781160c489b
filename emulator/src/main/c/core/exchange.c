#include "exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "segment.h"

typedef struct {
    char text[64];
} phrase;

static emu_member *member(const emu_group *group, uint32_t rank) { return &group->segment->members[rank]; }

static bool is_batched(const emu_exchange *exchange) { return exchange->kind == EMU_BATCHED; }

static phrase describe(const emu_exchange *exchange, const emu_message *message) {
    phrase doing;
    snprintf(doing.text, sizeof doing.text, "%s rank %u%s", message->sends ? "sending to" : "receiving from",
             message->peer, is_batched(exchange) ? " in a batch" : "");
    return doing;
}

static emu_status match(const emu_message *message, uint64_t peer_count, int peer_type) {
    if (message->count == peer_count && message->type == peer_type) return EMU_OK;
    return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID,
                         "count %" PRIu64 " of type %d meets count %" PRIu64 " of type %d on rank %u", message->count,
                         message->type, peer_count, peer_type, message->peer);
}

/* Links, made on the host */

static emu_link_end *link_end(const emu_group *group, uint32_t rank, uint32_t peer, bool batched, bool sends) {
    return &member(group, rank)->links[peer][batched ? EMU_LINK_BATCH : sends ? EMU_LINK_SEND : EMU_LINK_RECEIVE];
}

static emu_link_end *near_end(const emu_group *group, const emu_exchange *exchange, const emu_message *message) {
    return link_end(group, group->rank, message->peer, is_batched(exchange), message->sends);
}

static emu_link_end *far_end(const emu_group *group, const emu_exchange *exchange, const emu_message *message) {
    return link_end(group, message->peer, group->rank, is_batched(exchange), !message->sends);
}

/* Every new link is announced before any is waited for, so the order within a batch does not matter. */
static emu_status make_links(emu_group *group, const emu_exchange *exchange, int64_t deadline) {
    for (size_t i = 0; i < exchange->count; i++) {
        const emu_message *message = &exchange->messages[i];
        emu_link_end *near = near_end(group, exchange, message);
        if (near->open) continue;
        *near = (emu_link_end){true, message->type, message->count};
        emu_ring(group, message->peer, EMU_ON_HOST);
    }
    for (size_t i = 0; i < exchange->count; i++) {
        const emu_message *message = &exchange->messages[i];
        const emu_link_end *far = far_end(group, exchange, message);
        while (!far->open)
            TRY(emu_doze(group, EMU_ON_HOST, UINT64_C(1) << message->peer, deadline, describe(exchange, message).text));
        if (exchange->kind == EMU_PLAIN) TRY(match(message, far->count, far->type));
    }
    return EMU_OK;
}

/* Only this rank writes its own ends, and between calls an open end is a finished link. */
static bool is_linked(const emu_task *task) {
    const emu_exchange *exchange = (const emu_exchange *)task;
    for (size_t i = 0; i < exchange->count; i++)
        if (!near_end(exchange->group, exchange, &exchange->messages[i])->open) return false;
    return true;
}

static emu_status link_peers(emu_task *task, int64_t timeout) {
    if (is_linked(task)) return EMU_OK;
    const emu_exchange *exchange = (emu_exchange *)task;
    emu_group *group = exchange->group;
    emu_group_stall_link(group, task);
    emu_unlock();
    emu_segment_lock(group->segment);
    emu_status status = make_links(group, exchange, emu_deadline(timeout));
    for (size_t i = 0; i < exchange->count; i++) {
        const emu_message *message = &exchange->messages[i];
        near_end(group, exchange, message)->open = far_end(group, exchange, message)->open;
    }
    emu_segment_unlock(group->segment);
    emu_lock();
    return status;
}

/* Data, moved by the device */

/* The sends, or the receives, that an exchange has with some peers. They go one after another. */
typedef struct {
    emu_group *group;
    const emu_exchange *exchange;
    bool sends;
    uint64_t peers;
    size_t next;
    const emu_message *message; /* null once the lane is done */
    uint64_t serial;            /* of the offer for this message, or 0 before there is one */
} lane_t;

static void advance(lane_t *lane) {
    lane->message = NULL;
    lane->serial = 0;
    while (!lane->message && lane->next < lane->exchange->count) {
        const emu_message *message = &lane->exchange->messages[lane->next++];
        bool counts = message->count > 0 || lane->exchange->kind == EMU_CONCURRENT;
        if (counts && message->sends == lane->sends && lane->peers >> message->peer & 1) lane->message = message;
    }
}

static lane_t open_lane(const emu_exchange *exchange, bool sends, uint64_t peers) {
    lane_t opened = {.group = exchange->group, .exchange = exchange, .sends = sends, .peers = peers};
    advance(&opened);
    return opened;
}

static uint64_t slots_needed(const emu_message *message) {
    return (message->span->bytes + EMU_SLOT_BYTES - 1) / EMU_SLOT_BYTES ?: 1;
}

static void move_slot(const lane_t *lane, emu_member *sender, uint64_t index) {
    const emu_span *span = lane->message->span;
    if (span->bytes == 0) return;
    char *slot = sender->slots[index % EMU_SLOTS], *data = span->data + index * EMU_SLOT_BYTES;
    size_t left = span->bytes - index * EMU_SLOT_BYTES;
    emu_segment_unlock(lane->group->segment);
    memcpy(lane->sends ? slot : data, lane->sends ? data : slot, left < EMU_SLOT_BYTES ? left : EMU_SLOT_BYTES);
    emu_segment_lock(lane->group->segment);
}

/* A step returns EMU_PENDING if it has to wait for the peer. */
static emu_status step_send(lane_t *lane) {
    const emu_message *message = lane->message;
    emu_member *self = member(lane->group, lane->group->rank);
    emu_offer *offer = &self->offer;
    if (!lane->serial) {
        /* A rank has one offer, so among several lanes it goes only to a peer that is sure to take it. */
        bool wanted = member(lane->group, message->peer)->wanted >> lane->group->rank & 1;
        if (lane->exchange->kind == EMU_CONCURRENT && (offer->state != EMU_OFFER_NONE || !wanted)) return EMU_PENDING;
        lane->serial = offer->serial + 1;
        *offer = (emu_offer){.serial = lane->serial,
                             .state = EMU_OFFER_OPEN,
                             .to = message->peer,
                             .batched = is_batched(lane->exchange),
                             .type = message->type,
                             .count = message->count};
    } else if (offer->state == EMU_OFFER_MISMATCHED) {
        return emu_fail(EMU_INVALID, "rank %u receives another count or type", message->peer);
    } else if (offer->consumed == slots_needed(message)) {
        offer->state = EMU_OFFER_NONE;
        advance(lane);
        return EMU_OK;
    } else if (offer->state == EMU_OFFER_ACCEPTED && offer->produced < slots_needed(message) &&
               offer->produced - offer->consumed < EMU_SLOTS) {
        move_slot(lane, self, offer->produced);
        offer->produced++;
    } else {
        return EMU_PENDING;
    }
    emu_ring(lane->group, message->peer, EMU_ON_DEVICE);
    return EMU_OK;
}

static emu_status step_receive(lane_t *lane) {
    const emu_message *message = lane->message;
    emu_member *sender = member(lane->group, message->peer);
    emu_offer *offer = &sender->offer;
    emu_status status = EMU_OK;
    if (!lane->serial) {
        if (offer->state != EMU_OFFER_OPEN || offer->to != lane->group->rank ||
            offer->batched != is_batched(lane->exchange))
            return EMU_PENDING;
        lane->serial = offer->serial;
        status = match(message, offer->count, offer->type);
        offer->state = status ? EMU_OFFER_MISMATCHED : EMU_OFFER_ACCEPTED;
    } else {
        if (offer->serial != lane->serial || offer->consumed == offer->produced) return EMU_PENDING;
        move_slot(lane, sender, offer->consumed);
        if (offer->serial != lane->serial) return EMU_OK; /* the sender gave up meanwhile */
        if (++offer->consumed == slots_needed(message)) advance(lane);
        if (!lane->message) member(lane->group, lane->group->rank)->wanted &= ~lane->peers;
    }
    emu_ring(lane->group, message->peer, EMU_ON_DEVICE);
    return status;
}

static emu_status run_lanes(const emu_exchange *exchange, lane_t *lanes, size_t lane_count) {
    for (int64_t deadline = emu_deadline(exchange->timeout);;) {
        const emu_message *waiting = NULL;
        uint64_t awaited = 0;
        bool moved = false;
        for (lane_t *lane = lanes; lane < lanes + lane_count; lane++) {
            if (!lane->message) continue;
            TRY(emu_task_check(&exchange->task));
            waiting = waiting ?: lane->message;
            awaited |= UINT64_C(1) << lane->message->peer;
            emu_status status = lane->sends ? step_send(lane) : step_receive(lane);
            if (status != EMU_PENDING) TRY(status);
            moved |= status == EMU_OK;
        }
        if (!waiting) return EMU_OK;
        if (moved) deadline = emu_deadline(exchange->timeout);
        else TRY(emu_doze(exchange->group, EMU_ON_DEVICE, awaited, deadline, describe(exchange, waiting).text));
    }
}

/* Returns how many there are. */
static size_t open_lanes(const emu_exchange *exchange, lane_t *lanes) {
    emu_group *group = exchange->group;
    if (exchange->kind != EMU_CONCURRENT) {
        lanes[0] = open_lane(exchange, true, ~(UINT64_C(1) << group->rank));
        lanes[1] = open_lane(exchange, false, ~(UINT64_C(1) << group->rank));
        return 2;
    }
    size_t count = 0;
    for (uint32_t peer = 0; peer < group->size; peer++) {
        if (peer == group->rank) continue;
        lanes[count++] = open_lane(exchange, true, UINT64_C(1) << peer);
        lanes[count++] = open_lane(exchange, false, UINT64_C(1) << peer);
        if (!lanes[count - 1].message) continue;
        member(group, group->rank)->wanted |= UINT64_C(1) << peer;
        emu_ring(group, peer, EMU_ON_DEVICE);
    }
    return count;
}

static emu_status run(emu_task *task) {
    const emu_exchange *exchange = (emu_exchange *)task;
    emu_group *group = exchange->group;
    if (group->left) return emu_fail(EMU_CANCELLED, "the communicator was destroyed");
    uint64_t self = UINT64_C(1) << group->rank;
    lane_t sends = open_lane(exchange, true, self), receives = open_lane(exchange, false, self);
    for (; sends.message; advance(&sends), advance(&receives)) {
        const emu_span *from = sends.message->span;
        if (from->bytes) memmove(receives.message->span->data, from->data, from->bytes);
    }

    lane_t lanes[2 * EMU_MAX_RANKS];
    emu_segment_lock(group->segment);
    emu_status status = run_lanes(exchange, lanes, open_lanes(exchange, lanes));
    member(group, group->rank)->offer.state = EMU_OFFER_NONE;
    member(group, group->rank)->wanted = 0;
    emu_segment_unlock(group->segment);
    return status;
}

/* Preparing */

static void dispose(emu_task *task) { emu_group_release(((emu_exchange *)task)->group); }

emu_exchange *emu_exchange_new(emu_group *group, emu_exchange_kind kind, size_t count, int64_t timeout) {
    emu_exchange *exchange = emu_task_new(sizeof *exchange + count * sizeof *exchange->messages, count, run);
    exchange->task.dispose = dispose;
    exchange->task.link = link_peers;
    exchange->task.is_linked = is_linked;
    exchange->group = emu_group_hold(group);
    exchange->kind = kind;
    exchange->timeout = timeout;
    exchange->count = count;
    return exchange;
}

static const emu_message *next_to_self(const emu_exchange *exchange, bool sends, size_t *position) {
    while (*position < exchange->count) {
        const emu_message *message = &exchange->messages[(*position)++];
        if (message->peer == exchange->group->rank && message->sends == sends) return message;
    }
    return NULL;
}

emu_status emu_exchange_check(emu_exchange *exchange) {
    for (size_t sends = 0, receives = 0;;) {
        const emu_message *send = next_to_self(exchange, true, &sends);
        const emu_message *receive = next_to_self(exchange, false, &receives);
        if (!send && !receive) break;
        if (exchange->kind == EMU_PLAIN) return emu_refuse(EMU_INVALID, "the peer is this rank itself");
        if (!send || !receive || send->count != receive->count || send->type != receive->type)
            return emu_refuse(EMU_INVALID, "the items to this rank itself do not pair up in number, count and type");
        /* A copy onto itself changes nothing. */
        if (exchange->kind == EMU_CONCURRENT && send->span->data == receive->span->data)
            exchange->task.spans[receives - 1].writes = false;
    }
    for (size_t i = 0; i < exchange->count; i++)
        for (size_t j = 0; j < i; j++)
            if (emu_spans_collide(&exchange->task.spans[i], &exchange->task.spans[j]))
                return emu_refuse(EMU_INVALID, "items %zu and %zu overlap, and one of them is a receive", j, i);
    return EMU_OK;
}
