/*
 * A flow goes in rounds. Each rank puts a piece of its data on its board, all ranks meet, and each takes from the
 * others' boards what is meant for it. In the first round they also compare their notices.
 *
 * Rounds use two boards and two notices by turns. A rank that writes for round n + 2 has met everyone in round n + 1,
 * so nobody still reads round n, and one meeting for each round is enough.
 */
#include "flow.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "segment.h"

static emu_member *member(const emu_group *group, uint32_t rank) { return &group->segment->members[rank]; }

uint64_t emu_flow_next_turn(const emu_group *group) { return member(group, group->rank)->turns; }

void emu_flow_take_turn(emu_group *group) { member(group, group->rank)->turns++; }

/* Meetings */

/* No round can end without this rank, so between its meetings it needs no mutex to read the number. */
static unsigned next_side(const emu_group *group, emu_place place) { return group->segment->meetings[place].round % 2; }

/* A peer that has had this turn without coming to the host's meeting has spent it on a collective that was linked. */
static emu_status check_not_overtaken(const emu_group *group, const emu_flow *flow) {
    for (uint32_t peer = 0; peer < group->size; peer++)
        if (member(group, peer)->turns > flow->turn)
            return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID,
                                 "rank %u calls %s, but rank %u has called another collective", group->rank,
                                 flow->terms, peer);
    return EMU_OK;
}

static emu_status wait_once(emu_group *group, const emu_flow *flow, const emu_task *task, uint64_t absent,
                            int64_t deadline) {
    TRY(task ? emu_task_check(task) : check_not_overtaken(group, flow));
    char doing[64];
    snprintf(doing, sizeof doing, "waiting in %s for rank %d", emu_function(), __builtin_ctzll(absent));
    return emu_doze(group, task ? EMU_ON_DEVICE : EMU_ON_HOST, absent, deadline, doing);
}

/* Without a task this is the host's meeting. A rank that gives up leaves, and the others are not told. */
static emu_status meet(emu_group *group, const emu_flow *flow, const emu_task *task, int64_t timeout) {
    emu_place place = task ? EMU_ON_DEVICE : EMU_ON_HOST;
    emu_meeting *meeting = &group->segment->meetings[place];
    uint64_t self = UINT64_C(1) << group->rank, everyone = UINT64_MAX >> (64 - group->size);
    int64_t deadline = emu_deadline(timeout);
    emu_status status = EMU_OK;

    emu_segment_lock(group->segment);
    uint64_t round = meeting->round;
    meeting->present |= self;
    if (meeting->present == everyone) {
        *meeting = (emu_meeting){.round = round + 1};
        for (uint32_t peer = 0; peer < group->size; peer++) emu_ring(group, peer, place);
    }
    while (!status && meeting->round == round)
        status = wait_once(group, flow, task, everyone & ~meeting->present, deadline);
    meeting->present &= ~self;
    emu_segment_unlock(group->segment);

    /* Its next collective could otherwise meet the others in the middle of this one. */
    if (status && task) group->collective_failure = status;
    return status;
}

/* Notices */

static emu_notice *notice_of(const emu_group *group, uint32_t rank, emu_place place, unsigned side) {
    return &member(group, rank)->notices[place][side];
}

static void announce(const emu_group *group, const emu_flow *flow, emu_place place, unsigned side) {
    emu_notice *notice = notice_of(group, group->rank, place, side);
    strcpy(notice->terms, flow->terms);
    notice->turn = flow->turn;
    notice->time = emu_now();
    for (uint32_t peer = 0; peer < group->size; peer++) {
        notice->sends[peer] = flow->to[peer].bytes;
        notice->expects[peer] = flow->from[peer].bytes;
    }
}

/* Every rank checks every pair, so all come to the same verdict and to the same largest size. */
static emu_status agree(const emu_group *group, emu_place place, unsigned side, size_t *largest) {
    const emu_notice *first = notice_of(group, 0, place, side);
    for (uint32_t rank = 1; rank < group->size; rank++) {
        const emu_notice *other = notice_of(group, rank, place, side);
        if (strcmp(first->terms, other->terms) != 0)
            return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID, "rank 0 calls %s, but rank %u calls %s", first->terms,
                                 rank, other->terms);
        if (first->turn != other->turn)
            return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID,
                                 "collective %" PRIu64 " of rank 0 meets collective %" PRIu64 " of rank %u",
                                 first->turn, other->turn, rank);
    }
    for (uint32_t from = 0; from < group->size; from++)
        for (uint32_t to = 0; to < group->size; to++) {
            size_t sent = notice_of(group, from, place, side)->sends[to];
            size_t expected = notice_of(group, to, place, side)->expects[from];
            if (sent != expected)
                return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID,
                                     "rank %u sends %zu bytes to rank %u, which expects %zu", from, sent, to, expected);
            if (sent > *largest) *largest = sent;
        }
    return EMU_OK;
}

emu_status emu_flow_link(emu_group *group, const emu_flow *flow, int64_t timeout) {
    unsigned side = next_side(group, EMU_ON_HOST);
    announce(group, flow, EMU_ON_HOST, side);
    emu_unlock();
    emu_status status = meet(group, flow, NULL, timeout);
    emu_lock();
    return status ? status : agree(group, EMU_ON_HOST, side, &(size_t){0});
}

/* Data */

/* A divided flow gives each receiver its own cell of the sender's board. */
static size_t cell_bytes(const emu_group *group, const emu_flow *flow) {
    return flow->divided ? EMU_BOARD_BYTES / group->size / EMU_ALIGNMENT * EMU_ALIGNMENT : EMU_BOARD_BYTES;
}

static char *cell(const emu_group *group, const emu_flow *flow, unsigned side, uint32_t from, uint32_t to) {
    return member(group, from)->boards[side] + (flow->divided ? to * cell_bytes(group, flow) : 0);
}

static size_t piece_bytes(const emu_group *group, const emu_flow *flow, emu_range range, size_t done) {
    size_t left = range.bytes > done ? range.bytes - done : 0, most = cell_bytes(group, flow);
    return left < most ? left : most;
}

static void put(const emu_group *group, const emu_flow *flow, unsigned side, size_t done) {
    for (uint32_t peer = 0; peer < group->size; peer++) {
        size_t bytes = piece_bytes(group, flow, flow->to[peer], done);
        if (bytes == 0) continue;
        char *piece = memcpy(cell(group, flow, side, group->rank, peer), flow->to[peer].data + done, bytes);
        if (flow->reduction) emu_fold_begin(*flow->reduction, flow->element.type, piece, bytes / flow->element.bytes);
        if (!flow->divided) return;
    }
}

static void take(const emu_group *group, const emu_flow *flow, unsigned side, size_t done, const uint32_t *order) {
    for (uint32_t i = 0; i < group->size; i++) {
        emu_range range = flow->from[order[i]];
        size_t bytes = piece_bytes(group, flow, range, done);
        if (bytes == 0) continue;
        const char *piece = cell(group, flow, side, order[i], group->rank);
        if (!flow->reduction || i == 0) memcpy(range.data + done, piece, bytes);
        else emu_fold(*flow->reduction, flow->element.type, range.data + done, piece, bytes / flow->element.bytes);
        if (flow->reduction && i == group->size - 1)
            emu_fold_end(*flow->reduction, flow->element.type, range.data + done, bytes / flow->element.bytes);
    }
}

/* All ranks fold in one order, so they get the same bits. Even the fixed order is not that of the ranks. */
static void shuffle(const emu_group *group, const emu_flow *flow, unsigned side, uint32_t *order) {
    bool varies = flow->reduction && !flow->reduction->deterministic && emu_is_float(flow->element.type);
    int64_t seed = varies ? notice_of(group, 0, EMU_ON_DEVICE, side)->time : 0;
    for (uint32_t rank = 0; rank < group->size; rank++) {
        uint32_t place = (uint32_t)(emu_digest(rank, &seed, sizeof seed) >> 32) % (rank + 1);
        order[rank] = order[place];
        order[place] = rank;
    }
}

emu_status emu_flow_run(emu_group *group, const emu_flow *flow, const emu_task *task, int64_t timeout) {
    if (group->left) return emu_fail(EMU_CANCELLED, "the communicator was destroyed");
    if (group->collective_failure)
        return emu_fail(group->collective_failure, "an earlier collective of the communicator did not end");
    uint32_t order[EMU_MAX_RANKS] = {0};
    for (size_t done = 0, largest = 0; done == 0 || done < largest; done += cell_bytes(group, flow)) {
        unsigned side = next_side(group, EMU_ON_DEVICE);
        if (done == 0) announce(group, flow, EMU_ON_DEVICE, side);
        put(group, flow, side, done);
        TRY(meet(group, flow, task, timeout));
        if (done == 0) {
            TRY(agree(group, EMU_ON_DEVICE, side, &largest));
            shuffle(group, flow, side, order);
        }
        take(group, flow, side, done, order);
    }
    return EMU_OK;
}
