package io.ccl4j.conformance.cases;

import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Growing a group. A rank of the case that is no member of it plays the newcomer, on its own device. */
final class GrowthCases {
    private static final String TOPIC = "growing";

    private GrowthCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(
                        3,
                        TOPIC,
                        "members keep their ranks, the newcomer follows, and both groups work",
                        GrowthCases::grows),
                Case.on(1, TOPIC, "a group that nobody joins stays usable", GrowthCases::nobodyComes));
    }

    private static void grows(RankContext rank) {
        Store store = rank.store();
        if (rank.id() == 1) {
            try (ProcessGroup grown = rank.joinAsNewcomer()) {
                works(rank, grown, 2);
            }
            return;
        }
        ProcessGroup old = rank.group().newGroup(2, 0);
        try (ProcessGroup grown = old.grow(store, 1)) {
            equal("waitingToJoin()", ProcessGroup.waitingToJoin(store), 0);
            Fixtures.stillWorks(rank, old);
            old.close();
            works(rank, grown, rank.id() == 2 ? 0 : 1);
        }
    }

    private static void works(RankContext rank, ProcessGroup grown, int expectedRank) {
        equal("rank()", grown.rank(), expectedRank);
        equal("parentRanks()", IntStream.of(grown.parentRanks()).boxed().toList(), List.of(0, 1, -1));
        equal("device()", grown.device(), rank.device());
        Fixtures.stillWorks(rank, grown);
        // The subgroup is made of a world that init has never seen.
        if (expectedRank > 0) Fixtures.sum(rank, grown.newGroup(2, 1));
        grown.barrier();
    }

    private static void nobodyComes(RankContext rank) {
        ProcessGroup group = rank.group().newGroup(Map.of("CCL4J_TIMEOUT", "0.3"));
        fails(CclTimeoutException.class, () -> group.grow(rank.store(), 1), "0 of 1 newcomer");
        equal("failure()", group.failure().isPresent(), false);
    }
}
