#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "segment.h"
#include "ticket.h"

void emu_segment_lock(emu_segment *segment) {
    if (pthread_mutex_lock(&segment->mutex) == EOWNERDEAD) pthread_mutex_consistent(&segment->mutex);
}

void emu_segment_unlock(emu_segment *segment) { pthread_mutex_unlock(&segment->mutex); }

static void ring(_Atomic uint32_t *bell) {
    ++*bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void listen_since(emu_segment *segment, _Atomic uint32_t *bell, uint32_t heard, int64_t deadline) {
    struct timespec until = {deadline / EMU_SECOND, deadline % EMU_SECOND};
    emu_segment_unlock(segment);
    syscall(SYS_futex, bell, FUTEX_WAIT_BITSET, heard, &until, NULL, FUTEX_BITSET_MATCH_ANY);
    emu_segment_lock(segment);
}

static void listen_for(emu_segment *segment, _Atomic uint32_t *bell, int64_t deadline) {
    listen_since(segment, bell, *bell, deadline);
}

/* Joining */

static emu_status take_seat(emu_segment *segment, uint32_t size, uint32_t rank, emu_seat seat, const char *terms) {
    if (segment->arrived == 0) {
        segment->size = size;
        snprintf(segment->terms, sizeof segment->terms, "%s", terms);
    }
    if (size != segment->size)
        return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID, "rank %u expects %u ranks, another expects %u", rank, size,
                             segment->size);
    if (strcmp(terms, segment->terms) != 0)
        return emu_refuse_by(EMU_RULE_MISMATCH, EMU_INVALID, "rank %u has %s, another has %s", rank, terms,
                             segment->terms);
    if (segment->ranks[rank].taken) return emu_refuse(EMU_INVALID, "rank %u has joined twice", rank);
    for (uint32_t other = 0; other < size; other++)
        if (segment->ranks[other].taken && memcmp(&segment->ranks[other].seat, &seat, sizeof seat) == 0)
            return emu_refuse(EMU_INVALID, "ranks %u and %u are both on physical device %d", other, rank, seat.device);
    segment->ranks[rank].taken = true;
    segment->ranks[rank].seat = seat;
    segment->arrived++;
    return EMU_OK;
}

static emu_status await_others(emu_segment *segment, const emu_applicant *self) {
    while (segment->arrived < segment->size && !segment->failure) {
        if (self->withdrawn && *self->withdrawn) {
            segment->ranks[self->rank].taken = false;
            segment->arrived--;
            return emu_fail(EMU_CANCELLED, "the communicator was aborted before all ranks had come");
        }
        if (emu_now() >= self->ticket.expiry)
            return emu_fail(EMU_TIMEOUT, "only %u of %u ranks came in time", segment->arrived, segment->size);
        listen_for(segment, &segment->arrival_bell, emu_next_look(self->ticket.expiry));
    }
    return EMU_OK;
}

/* The first failure becomes every rank's failure, unless the group is complete without the rank that failed. */
static emu_status meet(emu_segment *segment, const emu_applicant *self) {
    if (segment->arrived > 0 && segment->arrived == segment->size)
        return emu_refuse(EMU_INVALID, "the communicator is already complete");
    if (!segment->failure) {
        emu_status status = take_seat(segment, self->size, self->rank, self->seat, self->terms);
        if (!status) status = await_others(segment, self);
        if (status == EMU_CANCELLED) return status;
        if (status) {
            segment->failure = status;
            emu_take_error(segment->reason);
        }
        ring(&segment->arrival_bell);
    }
    return segment->failure ? emu_fail(segment->failure, "%s", strchr(segment->reason, ' ') + 1) : EMU_OK;
}

emu_seat emu_group_seat(const emu_group *group, uint32_t rank) { return group->segment->ranks[rank].seat; }

static void count_hosts(emu_group *group) {
    uint32_t most = 0;
    for (uint32_t rank = 0; rank < group->size; rank++) {
        uint32_t so_far = 0;
        for (uint32_t other = 0; other <= rank; other++)
            so_far += emu_group_seat(group, other).host == emu_group_seat(group, rank).host;
        if (so_far == 1) group->hosts++;
        if (so_far > most) most = so_far;
    }
    group->symmetric = most * group->hosts == group->size;
}

emu_status emu_group_join(const emu_applicant *applicant, emu_group **group) {
    uint32_t size = applicant->size, rank = applicant->rank;
    if (size > EMU_MAX_RANKS) return emu_refuse(EMU_INVALID, "%u ranks are more than a host has devices", size);
    if (rank >= size) return emu_refuse(EMU_INVALID, "there is no rank %u among %u ranks", rank, size);
    emu_segment *segment;
    TRY(emu_ticket_redeem(applicant->ticket, rank, applicant->claimant, &segment));

    emu_unlock();
    emu_segment_lock(segment);
    emu_status status = meet(segment, applicant);
    emu_segment_unlock(segment);
    emu_lock();

    if (status != EMU_CANCELLED) emu_ticket_void(applicant->ticket);
    if (status) {
        munmap(segment, sizeof *segment);
        return status;
    }
    *group = emu_new(sizeof **group);
    **group = (emu_group){.segment = segment, .size = size, .rank = rank, .holders = 1};
    count_hosts(*group);
    return EMU_OK;
}

emu_group *emu_group_hold(emu_group *group) {
    group->holders++;
    return group;
}

void emu_group_release(emu_group *group) {
    if (--group->holders > 0) return;
    munmap(group->segment, sizeof *group->segment);
    free(group);
}

/* Parting */

void emu_group_leave(emu_group *group) {
    group->left = true;
    emu_segment_lock(group->segment);
    for (emu_place place = 0; place < EMU_PLACES; place++) emu_ring(group, group->rank, place);
    ring(&group->segment->arrival_bell);
    emu_segment_unlock(group->segment);
}

void emu_group_stall_link(const emu_group *group, const emu_task *task) {
    int64_t end = emu_deadline(task->fate.link_stall);
    while (!group->left && emu_now() < end) emu_pause(emu_next_look(end) - emu_now());
}

void emu_group_sign_off(emu_group *group) {
    group->segment->signed_off |= UINT64_C(1) << group->rank;
    ring(&group->segment->arrival_bell);
}

emu_status emu_group_await_sign_offs(emu_group *group) {
    emu_segment *segment = group->segment;
    emu_unlock();
    emu_segment_lock(segment);
    for (;;) {
        uint32_t heard = segment->arrival_bell;
        if (group->left || segment->signed_off == UINT64_MAX >> (64 - group->size)) break;
        listen_since(segment, &segment->arrival_bell, heard, emu_next_look(EMU_NEVER));
    }
    emu_segment_unlock(segment);
    emu_lock();
    return group->left ? emu_fail(EMU_CANCELLED, "the communicator was aborted") : EMU_OK;
}

/* Waiting */

static emu_waiter *waiter_of(emu_group *group, uint32_t rank, emu_place place) {
    return &group->segment->members[rank].waiters[place];
}

void emu_ring(emu_group *group, uint32_t rank, emu_place place) {
    emu_waiter *waiter = waiter_of(group, rank, place);
    if (!waiter->asleep) return;
    waiter->asleep = false;
    ring(&waiter->bell);
}

/* This rank and all that it waits for, directly or not, if every one of them is asleep; otherwise none. */
static uint64_t deadlocked_ranks(emu_group *group, emu_place place) {
    uint64_t seen = 0;
    for (uint64_t unseen = UINT64_C(1) << group->rank; unseen; unseen &= ~seen) {
        uint32_t rank = (uint32_t)__builtin_ctzll(unseen);
        const emu_waiter *waiter = waiter_of(group, rank, place);
        if (!waiter->asleep) return 0;
        seen |= UINT64_C(1) << rank;
        unseen |= waiter->awaited;
    }
    return seen;
}

static void break_deadlock(emu_group *group, emu_place place, uint64_t ranks) {
    char story[EMU_TEXT_BYTES] = "";
    for (uint32_t rank = 0; rank < group->size; rank++) {
        if (!(ranks >> rank & 1)) continue;
        emu_waiter *waiter = waiter_of(group, rank, place);
        size_t used = strlen(story);
        snprintf(story + used, sizeof story - used, "%srank %u is %s", used ? "; " : "", rank, waiter->doing);
        waiter->deadlocked = true;
        emu_ring(group, rank, place);
    }
    emu_violation(EMU_RULE_DEADLOCK, "deadlock: %s", story);
}

emu_status emu_doze(emu_group *group, emu_place place, uint64_t awaited, int64_t deadline, const char *doing) {
    if (group->left) return emu_fail(EMU_CANCELLED, "the communicator was destroyed while %s", doing);
    if (emu_now() >= deadline) return emu_fail(EMU_TIMEOUT, "timed out while %s", doing);

    emu_waiter *self = waiter_of(group, group->rank, place);
    self->asleep = true;
    self->awaited = awaited;
    snprintf(self->doing, sizeof self->doing, "%s", doing);
    uint64_t deadlocked = deadlocked_ranks(group, place);
    if (deadlocked) break_deadlock(group, place, deadlocked);
    else listen_for(group->segment, &self->bell, emu_next_look(deadline));
    self->asleep = false;

    if (!self->deadlocked) return EMU_OK;
    self->deadlocked = false;
    return emu_fail(EMU_TIMEOUT, "deadlocked while %s", doing);
}
