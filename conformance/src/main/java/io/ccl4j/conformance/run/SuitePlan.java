package io.ccl4j.conformance.run;

import io.ccl4j.conformance.cases.AllCases;
import io.ccl4j.conformance.cases.Case;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * Which cases run, and how. Every rank and the reporter work out the same list from it.
 *
 * @param filter a regular expression that a case's name must contain; empty for all
 * @param exclude one that it must not contain; empty for none
 * @param timeout the limit for each operation
 */
public record SuitePlan(int ranks, boolean full, String filter, String exclude, Duration timeout) {
    /** On hccl, a first batch with many peers makes a communicator for each, which takes a vendor seconds. */
    public static final int DEFAULT_TIMEOUT_SECONDS = 60;

    /** @throws IllegalArgumentException if a value is out of range or unreadable, or no case is left to run */
    public SuitePlan {
        if (ranks < 1) throw new IllegalArgumentException("the number of ranks must be at least 1, not " + ranks);
        if (timeout.toSeconds() < 1) throw new IllegalArgumentException("the timeout must be at least 1 second");
        List<Case> chosen = select(full, filter, exclude);
        if (chosen.isEmpty()) throw new IllegalArgumentException("no case is selected at this depth");
        int least = chosen.stream().mapToInt(Case::ranks).min().orElseThrow();
        if (least > ranks) throw new IllegalArgumentException("the selected cases need at least " + least + " ranks");
    }

    /** The names of the selected cases, including those that need more ranks than there are. */
    public List<String> names() {
        return cases().stream().map(Case::name).toList();
    }

    List<Case> cases() {
        return select(full, filter, exclude);
    }

    private static List<Case> select(boolean full, String filter, String exclude) {
        Predicate<String> wanted = pattern(filter);
        Predicate<String> unwanted = exclude.isEmpty() ? _ -> false : pattern(exclude);
        return AllCases.cases().stream()
                .filter(each -> full || !each.slow())
                .filter(each -> wanted.test(each.name()) && !unwanted.test(each.name()))
                .toList();
    }

    private static Predicate<String> pattern(String text) {
        try {
            return Pattern.compile(text, Pattern.CASE_INSENSITIVE).asPredicate();
        } catch (PatternSyntaxException e) {
            throw new IllegalArgumentException("'" + text + "' is not a regular expression: " + e.getDescription(), e);
        }
    }
}
