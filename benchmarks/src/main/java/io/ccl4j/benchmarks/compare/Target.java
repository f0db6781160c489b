package io.ccl4j.benchmarks.compare;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoublePredicate;

/**
 * How two figures, ours and theirs, give a result, and which results are good enough.
 *
 * @param unit of the two figures
 * @param suffix what follows the result's number
 */
record Target(String text, String unit, DoubleBinaryOperator result, String suffix, DoublePredicate isMet) {
    private static final String MICROS = " µs";
    private static final String AS_FAST = "x as fast";

    /** For a figure that is only reported. */
    static final Target NONE = new Target("", MICROS, (ours, theirs) -> ours / theirs, "x the time", _ -> true);

    /** For a difference that is only reported. */
    static final Target ADDED = new Target("", MICROS, (ours, theirs) -> ours - theirs, " µs more", _ -> true);

    static final Target FASTER = new Target("faster", MICROS, (ours, theirs) -> theirs / ours, AS_FAST, x -> x > 1);

    static Target asFast(double least) {
        return new Target(
                "≥ " + number(least) + "x", MICROS, (ours, theirs) -> theirs / ours, AS_FAST, x -> x >= least);
    }

    static Target timesTheTime(double most) {
        return new Target("≤ " + number(most) + "x", MICROS, NONE.result, NONE.suffix, x -> x <= most);
    }

    static Target microsMore(double most) {
        return new Target("≤ " + number(most) + MICROS, MICROS, ADDED.result, ADDED.suffix, x -> x <= most);
    }

    /** This target and the next two are for a figure that stands alone. */
    static Target mebibytesAtMost(double most) {
        return new Target("≤ " + number(most) + " MiB", " MiB", (ours, _) -> ours, " MiB a rank", x -> x <= most);
    }

    static Target percentBelow(double limit) {
        return new Target("< " + number(limit) + "%", "%", (ours, _) -> ours, "% of a core", x -> x < limit);
    }

    static Target bytesBelow(double limit) {
        return new Target("< " + number(limit) + " B", " B", (ours, _) -> ours, " B a call", x -> x < limit);
    }

    /** One side's figure with its unit. */
    String format(double figure) {
        return unit.equals(MICROS) && figure >= 1000 ? number(figure / 1000) + " ms" : number(figure) + unit;
    }

    /** Three significant digits, which is more than a run repeats. */
    static String number(double value) {
        return number(value, 3);
    }

    static String number(double value, int digits) {
        return BigDecimal.valueOf(value)
                .round(new MathContext(digits))
                .stripTrailingZeros()
                .toPlainString();
    }
}
