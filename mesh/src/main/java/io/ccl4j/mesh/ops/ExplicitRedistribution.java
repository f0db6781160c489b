package io.ccl4j.mesh.ops;

import io.ccl4j.CclException;
import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.internal.PlacementChange;
import io.ccl4j.mesh.internal.RedistributionPlanner;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A scope in which an {@linkplain Operators operator} throws {@link CclException} rather than communicate to change an
 * operand's placements. It throws before anything is sent, so the mesh stays usable. {@link DTensor#redistribute} and
 * {@link DTensor#full} are explicit, and are never checked.
 *
 * {@snippet :
 * try (var _ = ExplicitRedistribution.open();
 *         DTensor product = operators.matmul(x, weights)) {
 *     IO.println(product);
 * }
 * }
 *
 * <p>A scope holds for the thread that opened it. Only the innermost one counts, and it inherits nothing.
 */
public final class ExplicitRedistribution implements AutoCloseable {
    /** Changes what a scope does. */
    public enum Option {
        /** Also refuses the changes that need no communication, which are those from a replicated placement. */
        STRICT,
        /** Logs a warning to {@code io.ccl4j.mesh} for each operand that would be refused, and goes on. */
        WARN,
        /** Allows everything, whatever the other options and the outer scopes say. */
        DISABLED
    }

    private static final System.Logger LOG = System.getLogger("io.ccl4j.mesh");
    private static final ThreadLocal<@Nullable ExplicitRedistribution> INNERMOST = new ThreadLocal<>();

    private final Set<Option> options;
    private final @Nullable ExplicitRedistribution outer;
    private volatile boolean closed;

    private ExplicitRedistribution(Set<Option> options, @Nullable ExplicitRedistribution outer) {
        this.options = options;
        this.outer = outer;
    }

    public static ExplicitRedistribution open(Option... options) {
        var scope = new ExplicitRedistribution(Set.copyOf(List.of(options)), innermost());
        INNERMOST.set(scope);
        return scope;
    }

    /**
     * Ends this scope, from any thread, and leaves other scopes open. The enclosing scope applies again. Closing twice
     * is harmless.
     */
    @Override
    public void close() {
        closed = true;
        ExplicitRedistribution open = innermost();
        if (open == null) INNERMOST.remove();
        else INNERMOST.set(open);
    }

    /** Throws or warns if this thread's scope forbids the change. */
    static void check(String operator, DTensor operand, List<Placement> target) {
        ExplicitRedistribution scope = innermost();
        if (scope == null || scope.options.contains(Option.DISABLED)) return;
        List<PlacementChange> steps =
                RedistributionPlanner.between(operand.mesh().shape(), operand.placements(), target);
        boolean free = steps.stream().allMatch(PlacementChange::isLocal);
        if (steps.isEmpty() || (free && !scope.options.contains(Option.STRICT))) return;
        String message = "Implicit redistribution occurred for " + operator
                + " while ExplicitRedistribution was active: " + operand + " has to be redistributed to " + target;
        if (!scope.options.contains(Option.WARN)) throw new CclException(message);
        LOG.log(Level.WARNING, message);
    }

    private static @Nullable ExplicitRedistribution innermost() {
        ExplicitRedistribution scope = INNERMOST.get();
        while (scope != null && scope.closed) scope = scope.outer;
        return scope;
    }
}
