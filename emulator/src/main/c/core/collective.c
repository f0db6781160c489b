/* Turns a collective into the flows between its ranks. */
#include "collective.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "flow.h"

/* From this size on it pays for each rank of an all-reduce to fold only a share of the elements. */
#define SHARED_FOLD_BYTES ((size_t)16 << 10)

/* The spans are the parts of the input, by rank, then those of the output. An undivided side has only a first. */
typedef struct {
    emu_task task;
    emu_group *group;
    emu_collective collective; /* whose counts and offsets are read only while it is prepared */
    uint64_t turn, loans_digest;
} collective_task;

static emu_span *in_part(const collective_task *self, uint32_t rank) {
    return &self->task.spans[self->collective.pattern.divides_in ? rank : 0];
}

static emu_span *out_part(const collective_task *self, uint32_t rank) {
    return &self->task.spans[self->group->size + (self->collective.pattern.divides_out ? rank : 0)];
}

/* The root of a broadcast within one buffer only reads it. */
static bool keeps_its_buffer(const emu_collective *collective, uint32_t rank) {
    return collective->pattern.from_root && !collective->pattern.divides_in && rank == collective->root &&
           collective->in.address == collective->out.address;
}

static bool sends(const emu_collective *collective, uint32_t from, uint32_t to) {
    if (collective->pattern.from_root && from != collective->root) return false;
    if (collective->pattern.to_root && to != collective->root) return false;
    return from != to || !keeps_its_buffer(collective, from);
}

static void describe(const collective_task *self, emu_flow *flow) {
    const emu_collective *collective = &self->collective;
    uint32_t rank = self->group->rank;
    *flow = (emu_flow){.terms = collective->terms,
                       .turn = self->turn,
                       .divided = collective->pattern.divides_in,
                       .reduction = collective->pattern.reduces ? &collective->reduction : NULL,
                       .element = collective->element};
    for (uint32_t peer = 0; peer < self->group->size; peer++) {
        const emu_span *in = in_part(self, peer), *out = out_part(self, peer);
        if (sends(collective, rank, peer)) flow->to[peer] = (emu_range){in->data, in->bytes};
        if (sends(collective, peer, rank)) flow->from[peer] = (emu_range){out->data, out->bytes};
    }
}

/* Running */

static emu_range share(const collective_task *self, const emu_span *whole, uint32_t rank) {
    size_t unit = self->collective.element.bytes, count = whole->bytes / unit;
    size_t start = count * rank / self->group->size, end = count * (rank + 1) / self->group->size;
    return (emu_range){whole->data + start * unit, (end - start) * unit};
}

static emu_status reduce_then_gather(const collective_task *self, emu_flow *flow) {
    const emu_span *in = in_part(self, 0), *out = out_part(self, 0);
    emu_range own = share(self, out, self->group->rank);
    flow->divided = true;
    for (uint32_t peer = 0; peer < self->group->size; peer++) {
        flow->to[peer] = share(self, in, peer);
        flow->from[peer] = own;
    }
    TRY(emu_flow_run(self->group, flow, &self->task, self->collective.timeout));
    flow->divided = false;
    flow->reduction = NULL;
    for (uint32_t peer = 0; peer < self->group->size; peer++) {
        flow->to[peer] = own;
        flow->from[peer] = share(self, out, peer);
    }
    return emu_flow_run(self->group, flow, &self->task, self->collective.timeout);
}

static uint64_t digest_loans(const emu_collective *collective) {
    uint64_t digest = 0;
    for (size_t i = 0; i < EMU_LENGTH(collective->loans); i++)
        digest = emu_digest(digest, collective->loans[i].address, collective->loans[i].bytes);
    return digest;
}

static emu_status run(emu_task *task) {
    const collective_task *self = (collective_task *)task;
    emu_pattern pattern = self->collective.pattern;
    emu_flow flow;
    describe(self, &flow);
    if (pattern.reduces && !pattern.divides_in && !pattern.to_root && in_part(self, 0)->bytes >= SHARED_FOLD_BYTES)
        TRY(reduce_then_gather(self, &flow));
    else TRY(emu_flow_run(self->group, &flow, task, self->collective.timeout));
    if (digest_loans(&self->collective) == self->loans_digest) return EMU_OK;
    return emu_refuse(EMU_INVALID, "its counts or offsets were changed or freed before it ended");
}

static bool is_linked(const emu_task *task) {
    const collective_task *self = (const collective_task *)task;
    return self->group->collective_links >> self->collective.link & 1;
}

/* Gives the task its turn in the group. On a new link it first waits until all ranks have come. */
static emu_status make_link(emu_task *task, int64_t timeout) {
    collective_task *self = (collective_task *)task;
    emu_group *group = self->group;
    self->turn = emu_flow_next_turn(group);
    if (!is_linked(task)) {
        emu_group_stall_link(group, task);
        emu_flow flow;
        describe(self, &flow);
        TRY(emu_flow_link(group, &flow, timeout));
        group->collective_links |= UINT64_C(1) << self->collective.link;
    }
    emu_flow_take_turn(group);
    return EMU_OK;
}

/* Preparing */

void emu_collective_add_term(emu_collective *collective, const char *name, uint64_t value) {
    size_t used = strlen(collective->terms);
    snprintf(collective->terms + used, sizeof collective->terms - used, " %s=%" PRIu64, name, value);
    emu_note("%s=%" PRIu64, name, value);
}

static emu_status open_side(const collective_task *self, emu_device *device, bool writes) {
    const emu_collective *collective = &self->collective;
    const emu_side *side = writes ? &collective->out : &collective->in;
    bool divided = writes ? collective->pattern.divides_out : collective->pattern.divides_in;
    uint64_t next = 0;
    for (uint32_t rank = 0; rank < (divided ? self->group->size : 1); rank++) {
        uint64_t count = side->counts ? side->counts[rank] : side->count;
        uint64_t offset = side->offsets ? side->offsets[rank] : next, end;
        if (count == 0) continue;
        if (!side->address) return emu_refuse(EMU_BAD_ADDRESS, "the %s buffer is null", writes ? "receive" : "send");
        size_t unit = collective->element.bytes;
        if (__builtin_add_overflow(offset, count, &next) || __builtin_mul_overflow(next, unit, &end))
            return emu_refuse(EMU_INVALID, "the offset %" PRIu64 " overflows the address space", offset);
        /* Checked from the buffer's start, so that an offset cannot reach into the next allocation. */
        TRY(emu_check_range(device, side->address, end));
        TRY(emu_span_open(writes ? out_part(self, rank) : in_part(self, rank), device,
                          (const char *)side->address + offset * unit, count * unit, writes));
    }
    return EMU_OK;
}

static emu_status check_overlap(const collective_task *self) {
    const emu_span *spans = self->task.spans;
    const emu_span *own_in = in_part(self, self->group->rank), *own_out = out_part(self, self->group->rank);
    bool in_place = self->collective.pattern.in_place && own_in->data == own_out->data;
    for (size_t size = self->group->size, out = size; out < 2 * size; out++)
        for (size_t other = 0; other < out; other++) {
            if (!emu_spans_collide(&spans[out], &spans[other])) continue;
            if (other >= size)
                return emu_refuse(EMU_INVALID, "the parts from ranks %zu and %zu overlap", other - size, out - size);
            if (!in_place || &spans[other] != own_in || &spans[out] != own_out)
                return emu_refuse(EMU_INVALID, "the send and receive buffers overlap");
        }
    return EMU_OK;
}

static emu_status open_buffers(const collective_task *self, emu_device *device) {
    const emu_collective *collective = &self->collective;
    uint32_t rank = self->group->rank;
    if (!collective->pattern.from_root || rank == collective->root) TRY(open_side(self, device, false));
    bool has_out = !collective->pattern.only_root_has_out || rank == collective->root;
    if (has_out && !keeps_its_buffer(collective, rank)) TRY(open_side(self, device, true));
    size_t bytes[2] = {0};
    for (size_t i = 0; i < self->task.span_count; i++) bytes[self->task.spans[i].writes] += self->task.spans[i].bytes;
    emu_note("sendBytes=%zu recvBytes=%zu", bytes[false], bytes[true]);
    return check_overlap(self);
}

static void dispose(emu_task *task) { emu_group_release(((collective_task *)task)->group); }

emu_status emu_collective_prepare(emu_group *group, emu_device *device, const emu_collective *collective,
                                  emu_task **task) {
    collective_task *self = emu_task_new(sizeof *self, 2 * group->size, run);
    self->task.dispose = dispose;
    self->task.link = make_link;
    self->task.is_linked = is_linked;
    self->group = emu_group_hold(group);
    self->collective = *collective;
    self->loans_digest = digest_loans(collective);
    emu_status status = open_buffers(self, device);
    if (status) emu_task_discard(&self->task);
    else *task = &self->task;
    return status;
}
