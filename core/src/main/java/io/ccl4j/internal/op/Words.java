package io.ccl4j.internal.op;

import io.ccl4j.DType;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Collection;
import java.util.stream.Collectors;

/** Phrases that error messages share. */
public final class Words {
    private static final int MOST_RANKS = 32;

    private Words() {}

    /** Such as "rank 1" or "ranks 0, 2". */
    public static String ranks(Collection<Integer> ranks) {
        String listed = ranks.stream().limit(MOST_RANKS).map(String::valueOf).collect(Collectors.joining(", "));
        int more = ranks.size() - MOST_RANKS;
        return (ranks.size() == 1 ? "rank " : "ranks ") + listed + (more > 0 ? " and " + more + " more" : "");
    }

    public static String duration(Duration duration) {
        return seconds(duration) + " s";
    }

    public static String seconds(Duration duration) {
        return BigDecimal.valueOf(duration.getSeconds())
                .add(BigDecimal.valueOf(duration.getNano(), 9))
                .stripTrailingZeros()
                .toPlainString();
    }

    public static String elements(long count, DType type) {
        return count + " " + type + (count == 1 ? " element" : " elements");
    }
}
