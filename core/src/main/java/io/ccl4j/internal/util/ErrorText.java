package io.ccl4j.internal.util;

import io.ccl4j.DType;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.stream.Collectors;

/** Phrases that error messages share. */
public final class ErrorText {
    /** The most ranks that a message lists. */
    public static final int MOST_RANKS = 32;

    private ErrorText() {}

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
        return count(count, type + " element");
    }

    /** Such as "1 row" or "2 rows". */
    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** The size of a part in the unit that its caller used: rows of {@code rowSize} elements, or else elements. */
    public static String part(long elements, long rowSize) {
        if (rowSize <= 1 || elements % rowSize != 0) return count(elements, "element");
        return count(elements / rowSize, "row") + " of " + rowSize + " elements";
    }

    public static String numbers(long[] numbers) {
        return Arrays.stream(numbers).mapToObj(Long::toString).collect(Collectors.joining(", "));
    }
}
