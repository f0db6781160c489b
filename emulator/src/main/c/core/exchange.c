#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "segment.h"

typedef struct {
    char text[64];
} phrase;

static emu_member *member(const emu_group *group, uint32_t rank) { return &group->segment->members[rank]; }

static phrase describe(const emu_exchange *exchange, const emu_message *message) {
    phrase doing;
    snprintf(doing.text, sizeof doing.text, "%s rank %u%s", message->sends ? "sending to" : "receiving from",
             message->peer, exchange->batched ? " in a batch" : "");
    return doing;
}

static emu_status match(const emu_message *message, uint64_t peer_count, int peer_type) {
    if (message->count == peer_count && message->type == peer_type) return EMU_OK;
    return emu_refuse(EMU_INVALID, "count %" PRIu64 " of type %d meets count %" PRIu64 " of type %d on rank %u",
                      message->count, message->type, peer_count, peer_type, message->peer);
}

/* Links, made on the host */

static emu_link_end *link_end(const emu_group *group, uint32_t rank, uint32_t peer, bool batched, bool sends) {
    return &member(group, rank)->links[peer][batched ? EMU_LINK_BATCH : sends ? EMU_LINK_SEND : EMU_LINK_RECEIVE];
}

static emu_link_end *near_end(const emu_group *group, const emu_exchange *exchange, const emu_message *message) {
    return link_end(group, group->rank, message->peer, exchange->batched, message->sends);
}

static emu_link_end *far_end(const emu_group *group, const emu_exchange *exchange, const emu_message *message) {
    return link_end(group, message->peer, group->rank, exchange->batched, !message->sends);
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
        if (!exchange->batched) TRY(match(message, far->count, far->type));
    }
    return EMU_OK;
}

emu_status emu_exchange_link(emu_group *group, const emu_exchange *exchange, int64_t timeout) {
    /* Only this rank writes its own ends, and between calls an open end is a finished link. */
    bool linked = true;
    for (size_t i = 0; i < exchange->count; i++) linked &= near_end(group, exchange, &exchange->messages[i])->open;
    if (linked) return EMU_OK;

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

/* The sends, or the receives, of an exchange. */
typedef struct {
    emu_group *group;
    const emu_exchange *exchange;
    bool sends, to_self;
    size_t next;
    const emu_message *message; /* null once the lane is done */
    uint64_t serial;            /* of the offer for this message, or 0 before there is one */
} lane_t;

static void advance(lane_t *lane) {
    lane->message = NULL;
    lane->serial = 0;
    while (!lane->message && lane->next < lane->exchange->count) {
        const emu_message *message = &lane->exchange->messages[lane->next++];
        if (message->sends == lane->sends && message->count > 0 &&
            (message->peer == lane->group->rank) == lane->to_self)
            lane->message = message;
    }
}

static lane_t open_lane(emu_group *group, const emu_exchange *exchange, bool sends, bool to_self) {
    lane_t opened = {.group = group, .exchange = exchange, .sends = sends, .to_self = to_self};
    advance(&opened);
    return opened;
}

static uint64_t slots_needed(const emu_message *message) {
    return (message->span->bytes + EMU_SLOT_BYTES - 1) / EMU_SLOT_BYTES;
}

static void move_slot(const lane_t *lane, emu_member *sender, uint64_t index) {
    const emu_span *span = lane->message->span;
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
        lane->serial = offer->serial + 1;
        *offer = (emu_offer){.serial = lane->serial,
                             .state = EMU_OFFER_OPEN,
                             .to = message->peer,
                             .batched = lane->exchange->batched,
                             .type = message->type,
                             .count = message->count};
    } else if (offer->state == EMU_OFFER_MISMATCHED) {
        return emu_fail(EMU_INVALID, "rank %u receives another count or type", message->peer);
    } else if (offer->consumed == slots_needed(message)) {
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
            offer->batched != lane->exchange->batched)
            return EMU_PENDING;
        lane->serial = offer->serial;
        status = match(message, offer->count, offer->type);
        offer->state = status ? EMU_OFFER_MISMATCHED : EMU_OFFER_ACCEPTED;
    } else {
        if (offer->serial != lane->serial || offer->consumed == offer->produced) return EMU_PENDING;
        move_slot(lane, sender, offer->consumed);
        if (offer->serial != lane->serial) return EMU_OK; /* the sender gave up meanwhile */
        if (++offer->consumed == slots_needed(message)) advance(lane);
    }
    emu_ring(lane->group, message->peer, EMU_ON_DEVICE);
    return status;
}

static emu_status run_lanes(lane_t *sends, lane_t *receives, const emu_task *task, int64_t timeout) {
    int64_t deadline = emu_deadline(timeout);
    while (sends->message || receives->message) {
        TRY(emu_task_check(task));
        emu_status sent = sends->message ? step_send(sends) : EMU_PENDING;
        if (sent != EMU_PENDING) TRY(sent);
        emu_status received = receives->message ? step_receive(receives) : EMU_PENDING;
        if (received != EMU_PENDING) TRY(received);
        if (sent == EMU_OK || received == EMU_OK) {
            deadline = emu_deadline(timeout);
            continue;
        }
        uint64_t awaited = 0;
        if (sends->message) awaited |= UINT64_C(1) << sends->message->peer;
        if (receives->message) awaited |= UINT64_C(1) << receives->message->peer;
        phrase doing = describe(sends->exchange, sends->message ? sends->message : receives->message);
        TRY(emu_doze(sends->group, EMU_ON_DEVICE, awaited, deadline, doing.text));
    }
    return EMU_OK;
}

emu_status emu_exchange_run(emu_group *group, const emu_exchange *exchange, const emu_task *task, int64_t timeout) {
    if (group->left) return emu_fail(EMU_CANCELLED, "the communicator was destroyed");
    lane_t sends = open_lane(group, exchange, true, true), receives = open_lane(group, exchange, false, true);
    for (; sends.message; advance(&sends), advance(&receives))
        memcpy(receives.message->span->data, sends.message->span->data, sends.message->span->bytes);

    sends = open_lane(group, exchange, true, false);
    receives = open_lane(group, exchange, false, false);
    emu_segment_lock(group->segment);
    emu_status status = run_lanes(&sends, &receives, task, timeout);
    member(group, group->rank)->offer.state = EMU_OFFER_NONE;
    emu_segment_unlock(group->segment);
    return status;
}
