package io.ccl4j;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something failed, for another reason than a bad argument or use after close. */
public class CclException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int[] ranks;

    public CclException(String message) {
        this(message, List.of(), null);
    }

    public CclException(String message, @Nullable Throwable cause) {
        this(message, List.of(), cause);
    }

    public CclException(String message, Collection<Integer> ranks, @Nullable Throwable cause) {
        super(message, cause);
        this.ranks =
                ranks.stream().mapToInt(Integer::intValue).sorted().distinct().toArray();
    }

    /** The ranks at fault, ascending, as the group that failed numbers them. Empty if no rank can be blamed. */
    public List<Integer> ranks() {
        return Arrays.stream(ranks).boxed().toList();
    }
}
