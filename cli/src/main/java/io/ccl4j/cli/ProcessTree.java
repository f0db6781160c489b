package io.ccl4j.cli;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The descendants of this process that are started from now on, including those whose parents have died. */
final class ProcessTree {
    private static final int PR_SET_CHILD_SUBREAPER = 36;

    /**
     * Children that were there already. A shell that calls {@code exec} to start this JVM may leave some, such as a
     * {@code tee} of the output.
     */
    private final Set<ProcessHandle> inherited =
            ProcessHandle.current().children().collect(toSet());

    ProcessTree() {
        Linker.nativeLinker().defaultLookup().find("prctl").ifPresent(ProcessTree::becomeSubreaper);
    }

    /**
     * Makes this process the parent of orphaned descendants. Linux would otherwise give a dead rank's children to init,
     * and they could no longer be found.
     */
    private static void becomeSubreaper(MemorySegment prctl) {
        MethodHandle handle = Linker.nativeLinker()
                .downcallHandle(
                        prctl,
                        FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                        Linker.Option.firstVariadicArg(1));
        try {
            // The result is ignored: if a sandbox refuses the call, the children of live ranks are still found.
            int _ = (int) handle.invokeExact(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call prctl", e);
        }
    }

    /** The descendants that were started with this {@code NAME=value} in their environment, and their own. */
    List<ProcessHandle> listWith(String variable) {
        return ProcessHandle.current()
                .children()
                .filter(child ->
                        !inherited.contains(child) && environmentOf(child.pid()).contains(variable))
                .flatMap(child -> Stream.concat(Stream.of(child), child.descendants()))
                .toList();
    }

    /** What a process was started with, as {@code NAME=value}. Empty if it has ended, or is another user's. */
    static List<String> environmentOf(long pid) {
        try {
            String all = Files.readString(Path.of("/proc/" + pid + "/environ"), ISO_8859_1);
            return List.of(all.split("\0", -1));
        } catch (IOException unreadable) {
            return List.of();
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
