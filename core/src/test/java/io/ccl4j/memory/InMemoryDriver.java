package io.ccl4j.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * A device whose memory is the host's. A stream is a queue of tasks, which run whenever any stream is polled, and a
 * task that returns false is waiting for a peer.
 */
public final class InMemoryDriver implements Driver {

    /** Guards the streams and communicators of all devices. */
    private static final Object LOCK = new Object();

    /** The streams of all devices that have tasks. */
    private static final Set<Queue<BooleanSupplier>> RUNNING = Collections.newSetFromMap(new IdentityHashMap<>());

    /** A larger allocation has real memory only at its start. */
    private static final long BACKED_BYTES = 8 << 20;

    private static final ThreadLocal<InMemoryDriver> BOUND = new ThreadLocal<>();

    /** A call that core has made, and the thread that made it. */
    public record Entry(String function, Thread thread) {}

    private final int index;
    private final List<Entry> log = new CopyOnWriteArrayList<>();
    private final Map<String, Runnable> hooks = new ConcurrentHashMap<>();
    private final Map<Long, Arena> allocations = new ConcurrentHashMap<>();
    private final Map<Long, Queue<BooleanSupplier>> streams = new ConcurrentHashMap<>();
    private final Map<Long, AtomicBoolean> events = new ConcurrentHashMap<>();
    private final Set<Thread> askers = ConcurrentHashMap.newKeySet();
    private final AtomicLong handles = new AtomicLong();

    InMemoryDriver(int index) {
        this.index = index;
    }

    static InMemoryDriver bound() {
        return Objects.requireNonNull(BOUND.get(), "the thread is bound to no device");
    }

    static MemorySegment bytes(long address, long count) {
        return MemorySegment.ofAddress(address).reinterpret(count);
    }

    public int index() {
        return index;
    }

    /** Runs an action inside the next call of a function. The action may block or throw. */
    public void onNext(String function, Runnable action) {
        hooks.put(function, action);
    }

    /** The threads that have called a function, in order. */
    public List<Thread> callers(String function) {
        return log.stream()
                .filter(entry -> entry.function.equals(function))
                .map(Entry::thread)
                .toList();
    }

    /** The threads that have asked about an event. */
    public Set<Thread> askers() {
        return askers;
    }

    void enter(String function) {
        log.add(new Entry(function, Thread.currentThread()));
        Runnable hook = hooks.remove(function);
        if (hook != null) hook.run();
    }

    /** Adds a task to a stream, as an engine or a communicator does. */
    public void enqueue(long stream, BooleanSupplier task) {
        synchronized (LOCK) {
            streams.get(stream).add(task);
            RUNNING.add(streams.get(stream));
        }
        runTasks();
    }

    private static void runTasks() {
        synchronized (LOCK) {
            for (Queue<BooleanSupplier> tasks : RUNNING) {
                while (!tasks.isEmpty() && tasks.peek().getAsBoolean()) tasks.remove();
            }
            RUNNING.removeIf(Queue::isEmpty);
        }
    }

    @Override
    public String name() {
        return "memory:" + index;
    }

    @Override
    public boolean isEmulated() {
        return true;
    }

    @Override
    public boolean carries(DType type) {
        return true;
    }

    @Override
    public boolean reduces(DType type, ReduceOp op) {
        return type == DType.INT32 && op.equals(ReduceOp.SUM);
    }

    @Override
    public void bind() {
        BOUND.set(this);
    }

    @Override
    @SuppressWarnings("MustBeClosedChecker") // free() closes it.
    public long allocate(long bytes) {
        enter("allocate");
        Arena arena = Arena.ofShared();
        long address = arena.allocate(Math.min(bytes, BACKED_BYTES), 64).address();
        allocations.put(address, arena);
        return address;
    }

    @Override
    public boolean isOutOfMemory(int code) {
        return false;
    }

    @Override
    public void free(long address) {
        enter("free");
        allocations.remove(address).close();
    }

    @Override
    public void zero(long address, long count) {
        bytes(address, count).fill((byte) 0);
    }

    @Override
    public void copy(long to, long from, long count) {
        bytes(to, count).copyFrom(bytes(from, count));
    }

    @Override
    public void download(MemorySegment to, long from) {
        to.copyFrom(bytes(from, to.byteSize()));
    }

    @Override
    public void upload(long to, MemorySegment from) {
        bytes(to, from.byteSize()).copyFrom(from);
    }

    @Override
    public void uploadRows(long to, long pitch, MemorySegment from, long width) {
        for (long row = 0; row < from.byteSize() / width; row++)
            upload(to + row * pitch, from.asSlice(row * width, width));
    }

    @Override
    public boolean hasStridedCopy() {
        return true;
    }

    /** Like CUDA's driver, it copies rows, and declines a transpose. */
    @Override
    public boolean copyStrided(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        int last = sizes.length - 1;
        if (last > 1 || to.strides()[last] != 1 || from.strides()[last] != 1) return false;
        enqueue(launch.stream(), () -> {
            for (long row = 0; row < (last == 0 ? 1 : sizes[0]); row++) {
                copy(
                        to.address() + (to.offset() + row * to.strides()[0]) * elementSize,
                        from.address() + (from.offset() + row * from.strides()[0]) * elementSize,
                        sizes[last] * elementSize);
            }
            return true;
        });
        return true;
    }

    @Override
    public boolean hasArithmetic() {
        return false;
    }

    @Override
    public void convert(Buffer to, Buffer from, Launch launch) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void multiply(Buffer buffer, double factor, Launch launch) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void divide(Buffer buffer, int divisor, Launch launch) {
        throw new UnsupportedOperationException();
    }

    @Override
    public long createStream() {
        long stream = handles.incrementAndGet();
        streams.put(stream, new ArrayDeque<>());
        return stream;
    }

    @Override
    public void destroyStream(long stream) {
        enter("destroyStream");
        assertThat(streams.remove(stream))
                .as("work on a stream that is destroyed")
                .isEmpty();
    }

    /** It returns at once, so that only the test's clock decides how long core waits. */
    @Override
    public boolean synchronize(long stream, Duration limit) {
        synchronized (LOCK) {
            runTasks();
            return streams.get(stream).isEmpty();
        }
    }

    @Override
    public long createEvent() {
        return handles.incrementAndGet();
    }

    @Override
    public void destroyEvent(long event) {
        events.remove(event);
    }

    @Override
    public void record(long event, long stream) {
        var reached = new AtomicBoolean();
        events.put(event, reached);
        enqueue(stream, () -> !reached.getAndSet(true));
    }

    @Override
    public boolean isReached(long event) {
        askers.add(Thread.currentThread());
        runTasks();
        return events.get(event).get();
    }

    @Override
    public void waitFor(long stream, long event) {
        enqueue(stream, events.get(event)::get);
    }
}
