package io.ccl4j.cli;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.stream.Collectors.toSet;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The processes that this one starts from now on, and all that those start, even after their parents have died. */
final class ProcessTree {
    private static final int PR_SET_CHILD_SUBREAPER = 36;

    /** A shell that replaced itself with this JVM may have left it children, such as a {@code tee} of its output. */
    private final Set<ProcessHandle> inherited =
            ProcessHandle.current().children().collect(toSet());

    ProcessTree() {
        Linker.nativeLinker().defaultLookup().find("prctl").ifPresent(ProcessTree::becomeSubreaper);
    }

    /** Linux otherwise hands a dead rank's children to init, where nothing shows whose they were. */
    private static void becomeSubreaper(MemorySegment prctl) {
        MethodHandle handle = Linker.nativeLinker()
                .downcallHandle(
                        prctl,
                        FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                        Linker.Option.firstVariadicArg(1));
        try {
            // If a sandbox refuses, the children of ranks that still run are found all the same.
            int _ = (int) handle.invokeExact(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call prctl", e);
        }
    }

    List<ProcessHandle> list() {
        return ProcessHandle.current()
                .children()
                .filter(child -> !inherited.contains(child))
                .flatMap(child -> Stream.concat(Stream.of(child), child.descendants()))
                .toList();
    }
}
