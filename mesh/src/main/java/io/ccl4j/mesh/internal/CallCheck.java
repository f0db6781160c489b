package io.ccl4j.mesh.internal;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.Codec;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in checking that all ranks of a mesh can make a call, and that they make the same call.
 *
 * <p>Each rank validates its own arguments, and reports either a description of them or its exception. The reports are
 * all-gathered over host links, along one mesh dimension after another, so no device takes part. A rank that has failed
 * still takes part in every all-gather. So either all ranks go on or all throw, and the groups stay usable.
 */
public final class CallCheck {
    private final String call;
    private final List<ProcessGroup> groups;
    private final int rank;
    private CallSummary summary = new CallSummary();

    /** The exception of the first all-gather that has failed on this rank. */
    private @Nullable RuntimeException gatherFailure;

    private CallCheck(String call, List<ProcessGroup> groups) {
        this.call = call;
        this.groups = groups;
        int rowMajor = 0;
        for (ProcessGroup group : groups) rowMajor = rowMajor * group.size() + group.rank();
        this.rank = rowMajor;
    }

    /**
     * Returns the result of {@code local}, once it has succeeded on every rank and all results have one description. If
     * it throws on any rank, every rank throws. Closing the result after a failure is left to the caller.
     *
     * @param call the name of the public method, for messages
     * @param groups this rank's group in each dimension of the mesh
     * @param mismatchMessage how the message starts if the descriptions differ
     * @throws MismatchException if the descriptions differ
     */
    public static <T> T run(
            String call,
            List<ProcessGroup> groups,
            Supplier<T> local,
            Function<T, String> describe,
            String mismatchMessage) {
        var check = new CallCheck(call, groups);
        T result;
        try {
            result = local.get();
            check.summary.addDescription(1, describe.apply(result));
        } catch (RuntimeException | Error e) {
            check.reportOwnFailure(e);
            throw e;
        }
        check.allGather();
        if (check.gatherFailure != null) throw check.gatherFailure;
        if (check.summary.hasFailures()) throw check.summary.peerFailure(call);
        check.summary.requireOneDescription(mismatchMessage);
        return result;
    }

    /** Tells the other ranks. Where the type of the exception allows it, throws one that also names the ranks. */
    private void reportOwnFailure(Throwable own) {
        summary.addFailure(rank, own);
        allGather();
        if (gatherFailure != null || summary.allFailedAlike()) return;
        String message = summary.describeFailures(call);
        if (own instanceof IllegalArgumentException) throw new IllegalArgumentException(message, own);
        if (own instanceof IllegalStateException) throw new IllegalStateException(message, own);
    }

    /** Starts with the last dimension, so that the summary always covers consecutive ranks. */
    private void allGather() {
        int stride = 1;
        for (ProcessGroup group : groups.reversed()) {
            try {
                summary = CallSummary.merge(group.objects(Codec.STRING).allGather(summary.encode()));
            } catch (RuntimeException e) {
                if (gatherFailure == null) gatherFailure = e;
                // The ranks in the remaining groups have waited about as long, so they are timing out too.
                if (e instanceof CclTimeoutException) return;
                // Otherwise those ranks know nothing of this failure, and the remaining all-gathers tell them.
                for (int peer : ranksAtFault(e, group)) summary.addFailure(rank + (peer - group.rank()) * stride, e);
            }
            stride *= group.size();
        }
    }

    private static List<Integer> ranksAtFault(RuntimeException e, ProcessGroup group) {
        return e instanceof CclException failure && !failure.ranks().isEmpty()
                ? failure.ranks()
                : List.of(group.rank());
    }
}
