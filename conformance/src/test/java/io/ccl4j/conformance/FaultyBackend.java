package io.ccl4j.conformance;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl4j.cpu.CpuBackend;
import io.ccl4j.spi.HostBackend;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** The cpu backend with one fault, which the option {@code FAULT} chooses, in all that it receives. */
public final class FaultyBackend implements HostBackend {
    enum Fault {
        NONE,
        /** Leaves the last four bytes as they were. */
        DROPS_THE_LAST_ELEMENT,
        /** Delivers strips of 64 bytes, first the even ones and then the odd, as a blocked format stores them. */
        IGNORES_THE_FORMAT,
        /** Says that it is done at once, while the data goes elsewhere. */
        COMPLETES_EARLY,
        /** Changes the lowest bit of the second float on rank 1, which is within the tolerance. */
        ROUNDS_DIFFERENTLY,
        NEVER_COMPLETES,
        /** Does not come back from a poll until it is interrupted, so that no timeout can act. */
        BLOCKS
    }

    private static final int STRIP = 64;

    private final CpuBackend cpu = new CpuBackend();

    @Override
    public String name() {
        return "faulty";
    }

    @Override
    public int priority() {
        return -1;
    }

    @Override
    public Probe probe() {
        return cpu.probe();
    }

    @Override
    public Set<String> options() {
        return Set.of("FAULT");
    }

    @Override
    public HostCommunicator open(HostLinks links, Settings settings) {
        Fault fault = Fault.valueOf(settings.get("FAULT").orElseThrow());
        HostCommunicator sound = cpu.open(links, settings);
        return (HostCommunicator) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {HostCommunicator.class}, (_, method, arguments) -> {
                    boolean receives = method.getReturnType() == Task.class
                            && !method.getName().equals("send");
                    return receives
                            ? spoil(fault, links.rank(), sound, method, arguments)
                            : method.invoke(sound, arguments);
                });
    }

    /** Every call has its output first. */
    private static Task spoil(Fault fault, int rank, HostCommunicator sound, Method method, Object[] arguments)
            throws ReflectiveOperationException {
        List<MemorySegment> outputs = arguments[0] instanceof List<?> list
                ? list.stream().map(MemorySegment.class::cast).toList()
                : List.of((MemorySegment) arguments[0]);
        List<MemorySegment> before = outputs.stream().map(FaultyBackend::copy).toList();
        if (fault == Fault.COMPLETES_EARLY) arguments[0] = arguments[0] instanceof List ? before : before.getFirst();
        Task task = (Task) method.invoke(sound, arguments);
        return switch (fault) {
            case NONE -> task;
            case COMPLETES_EARLY -> polling(task, () -> Task.Progress.DONE);
            case NEVER_COMPLETES -> polling(task, () -> Task.Progress.IDLE);
            case BLOCKS ->
                polling(task, () -> {
                    while (!Thread.currentThread().isInterrupted()) LockSupport.park();
                    return Task.Progress.IDLE;
                });
            default ->
                polling(task, () -> {
                    Task.Progress progress = task.advance();
                    for (int i = 0; progress == Task.Progress.DONE && i < outputs.size(); i++) {
                        damage(fault, rank, outputs.get(i), before.get(i));
                    }
                    return progress;
                });
        };
    }

    private static void damage(Fault fault, int rank, MemorySegment output, MemorySegment before) {
        long size = output.byteSize();
        switch (fault) {
            case DROPS_THE_LAST_ELEMENT -> {
                long last = Math.max(size - Float.BYTES, 0);
                output.asSlice(last).copyFrom(before.asSlice(last));
            }
            case IGNORES_THE_FORMAT -> {
                MemorySegment right = copy(output);
                long rows = size / (2 * STRIP);
                for (long strip = 0; strip < 2 * rows; strip++) {
                    MemorySegment.copy(right, strip * STRIP, output, (strip % 2 * rows + strip / 2) * STRIP, STRIP);
                }
            }
            default -> {
                if (rank == 1 && size > Float.BYTES)
                    output.set(JAVA_BYTE, Float.BYTES, (byte) (output.get(JAVA_BYTE, Float.BYTES) ^ 1));
            }
        }
    }

    private static MemorySegment copy(MemorySegment segment) {
        return MemorySegment.ofArray(segment.toArray(JAVA_BYTE));
    }

    private static Task polling(Task task, Supplier<Task.Progress> poll) {
        return new Task() {
            @Override
            public Progress advance() {
                return poll.get();
            }

            @Override
            public List<Integer> awaited() {
                return task.awaited();
            }
        };
    }
}
