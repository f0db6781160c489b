package io.ccl4j.cli;

import java.util.Comparator;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Who has waited for whom in a trace, and so which rank has held the job up.
 *
 * <p>Counting waits would not find it, since a busy job has many short ones. So a rank is charged with the time that
 * others have waited for it. The time that it has waited itself is taken off, because it has only passed that delay on.
 * The longest wait of each rank for each other is left out, so that one slow start or one checkpoint does not decide.
 */
final class Waits {
    /** A rank, and how many times and for how long the others have waited for it. */
    record Straggler(String rank, long count, long nanos) {}

    private record Pair(String waiter, String awaited) {}

    private final Map<Pair, LongSummaryStatistics> byPair = new HashMap<>();

    void add(String waiter, String awaited, long nanos) {
        byPair.computeIfAbsent(new Pair(waiter, awaited), _ -> new LongSummaryStatistics())
                .accept(nanos);
    }

    /** Empty if nobody has waited. */
    Optional<Straggler> straggler() {
        Map<String, LongSummaryStatistics> waitsFor = new TreeMap<>();
        Map<String, Long> charges = new HashMap<>();
        byPair.forEach((pair, waits) -> {
            waitsFor.computeIfAbsent(pair.awaited(), _ -> new LongSummaryStatistics())
                    .combine(waits);
            long repeated = waits.getSum() - waits.getMax();
            charges.merge(pair.awaited(), repeated, Long::sum);
            charges.merge(pair.waiter(), -repeated, Long::sum);
        });
        return waitsFor.entrySet().stream()
                .map(each -> new Straggler(
                        each.getKey(),
                        each.getValue().getCount(),
                        each.getValue().getSum()))
                .max(Comparator.<Straggler>comparingLong(each -> charges.getOrDefault(each.rank(), 0L))
                        .thenComparingLong(Straggler::nanos));
    }
}
