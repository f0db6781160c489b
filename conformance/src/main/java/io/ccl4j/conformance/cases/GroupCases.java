package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.reference.TensorData;
import java.util.List;
import java.util.stream.IntStream;

/** Subgroups: who is in them, in which order, and what they cost. */
final class GroupCases {
    private static final String TOPIC = "group";

    private GroupCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(3, TOPIC, "ranks summed over {0, 1} and {1, 2} give 1 and 3", GroupCases::overlapping),
                Case.onAll(1, TOPIC, "split sorts by color, then by key, then by rank", GroupCases::split),
                Case.on(4, TOPIC, "a group of a group numbers ranks as its parent does", GroupCases::nested),
                Case.on(2, TOPIC, "bad members are refused", GroupCases::badMembers),
                Case.on(3, TOPIC, "memory is reserved from first use until close", GroupCases::reserved)
                        .withSmallBuffers(),
                Case.on(4, TOPIC, "on nccl, a first batch with many peers connects no pair", GroupCases::firstBatch),
                Case.on(4, TOPIC, "of twelve groups, the ten unused ones reserve nothing", GroupCases::twelve)
                        .withSmallBuffers());
    }

    private static void overlapping(RankContext rank) {
        if (rank.id() <= 1) sumOfRanks(rank, 1, 0, 1);
        if (rank.id() >= 1) sumOfRanks(rank, 3, 1, 2);
    }

    /** The group stays open, for its parent to close. */
    private static void sumOfRanks(RankContext rank, int sum, int... members) {
        rank.group()
                .newGroup(members)
                .allReduce(rank.inPlace(TensorData.of(INT32, rank.id()), TensorData.of(INT32, sum), PLAIN));
    }

    private static void split(RankContext rank) {
        int id = rank.id();
        int[] sameParity = IntStream.range(0, rank.size())
                .filter(other -> other % 2 == id % 2)
                .toArray();
        int[] descending = IntStream.range(0, sameParity.length)
                .map(i -> sameParity[sameParity.length - 1 - i])
                .toArray();
        try (ProcessGroup byKey = rank.group().split(id % 2, -id);
                ProcessGroup tied = rank.group().split(7 + id % 2, 5);
                ProcessGroup alone = rank.group().split(id, 0)) {
            hasMembers(rank, byKey, id, descending);
            hasMembers(rank, tied, id, sameParity);
            hasMembers(rank, alone, id, id);
        }
    }

    private static void nested(RankContext rank) {
        if (rank.id() == 1) return;
        ProcessGroup outer = rank.group().newGroup(3, 0, 2);
        hasMembers(rank, outer, rank.id(), 3, 0, 2);
        if (rank.id() == 0) return;
        ProcessGroup inner = outer.newGroup(2, 0);
        equal("the rank in the inner group", inner.rank(), rank.id() == 2 ? 0 : 1);
        hasMembers(rank, inner, outer.rank(), 2, 0);
        outer.close();
        fails(IllegalStateException.class, inner::barrier, "closed");
    }

    /**
     * Checks the members in two ways: by {@code parentRanks()}, and by all-gathering each member's rank in the parent.
     */
    private static void hasMembers(RankContext rank, ProcessGroup group, int inParent, int... members) {
        List<Integer> expected = IntStream.of(members).boxed().toList();
        equal("parentRanks()", IntStream.of(group.parentRanks()).boxed().toList(), expected);
        equal("rank()", group.rank(), expected.indexOf(inParent));
        TensorData all =
                TensorData.of(INT32, IntStream.of(members).asDoubleStream().toArray());
        group.allGather(rank.output(all, PLAIN), rank.input(TensorData.of(INT32, inParent), PLAIN));
    }

    private static void badMembers(RankContext rank) {
        ProcessGroup group = rank.group();
        refused(() -> group.newGroup(rank.id(), 2));
        refused(() -> group.newGroup(rank.id(), -1));
        refused(() -> group.newGroup(0, 1, 1));
        refused(() -> group.newGroup(1 - rank.id()));
        Fixtures.stillWorks(rank, group);
    }

    private static void twelve(RankContext rank) {
        List<ProcessGroup> groups =
                IntStream.range(0, 12).mapToObj(_ -> rank.group().newGroup()).toList();
        List<ProcessGroup> used = List.of(groups.get(3), groups.get(7));
        used.forEach(group -> Fixtures.sum(rank, group));
        Fixtures.pass(rank, used.getLast(), rank.random(0, INT32, 9), 0, 1);
        for (ProcessGroup group : groups) {
            if (!used.contains(group)) equal("reservedBytes() of an unused group", group.reservedBytes(), 0L);
            group.close();
            equal("reservedBytes() after close", group.reservedBytes(), 0L);
        }
    }

    /** The values must be right on every backend. */
    private static void firstBatch(RankContext rank) {
        try (ProcessGroup group = rank.group().newGroup()) {
            Fixtures.shift(rank, group);
            if (!IntStream.range(0, group.size()).mapToObj(group::backendOf).allMatch("nccl"::equals)) return;
            check(group.reservedBytes() > 0, "the batch has reserved nothing");
            int next = (rank.id() + 1) % group.size();
            equal("reservedBytes(" + next + ")", group.reservedBytes(next), 0L);
        }
    }

    /** A backend for host memory may reserve no memory at all, and ranks of different backends have no communicator. */
    private static void reserved(RankContext rank) {
        boolean onDevice = !rank.device().equals(Device.cpu());
        ProcessGroup group = rank.group().newGroup();
        equal("reservedBytes() before first use", group.reservedBytes(), 0L);

        Fixtures.pass(rank, group, rank.random(0, INT32, 9), 0, 1);
        if (rank.id() == 2) {
            equal("reservedBytes() of a rank that has done nothing", group.reservedBytes(), 0L);
        } else {
            long pair = group.reservedBytes(1 - rank.id());
            boolean oneVendor = onDevice && group.backendOf(0).equals(group.backendOf(1));
            check(!oneVendor || pair > 0, "a pair that has talked reserves nothing");
            equal("reservedBytes() with one pair", group.reservedBytes(), pair);
            equal("reservedBytes(2)", group.reservedBytes(2), 0L);
        }

        long before = group.reservedBytes();
        Fixtures.sum(rank, group);
        long ofVendor = IntStream.range(0, group.size())
                .mapToObj(group::backendOf)
                .filter(group.backend()::equals)
                .count();
        check(!onDevice || ofVendor == 1 || group.reservedBytes() > before, "a collective has reserved nothing");
        equal("the parent's reservedBytes()", rank.group().reservedBytes(), 0L);
        group.close();
        equal("reservedBytes() after close", group.reservedBytes(), 0L);
    }
}
