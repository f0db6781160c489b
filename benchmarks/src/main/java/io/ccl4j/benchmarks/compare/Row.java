package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One comparison.
 *
 * @param name its section and its work, such as {@code shm/all-reduce/1MiB}; the same work may meet several peers
 * @param theirs null if our figure stands alone
 */
record Row(
        String name, Figure ours, String against, @Nullable Figure theirs, Target target) {
    String section() {
        return name.substring(0, name.indexOf('/'));
    }

    /** Whether this row's name matches a regular expression, and it meets the given peer. */
    boolean is(String names, String peer) {
        return name.matches(names) && against.equals(peer);
    }

    List<Figure> figures() {
        return theirs == null ? List.of(ours) : List.of(ours, theirs);
    }
}
