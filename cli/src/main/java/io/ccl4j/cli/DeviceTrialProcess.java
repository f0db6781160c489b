package io.ccl4j.cli;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.internal.SignalHandlers;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import io.ccl4j.spi.Settings;
import io.ccl4j.spi.Topology;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/**
 * Makes a communicator of one rank, runs an all-reduce on it and checks the values, with a line for each step. It
 * drives the backend itself, since a group of one never starts the vendor's library.
 */
final class DeviceTrialProcess {
    /** The exit status after a failure that has been explained. The JVM's own statuses mean a crash. */
    static final int FAILED = 3;

    private static final int COUNT = 1024;

    /** {@link DeviceTrial} keeps the real limit. */
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private static final Settings ENVIRONMENT =
            name -> Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());

    private DeviceTrialProcess() {}

    public static void main(String[] arguments) throws InterruptedException, ExecutionException {
        Backend backend = BackendOptions.available(DeviceTrialProcess.class.getClassLoader()).stream()
                .filter(each -> each.name().equals(arguments[0]))
                .findFirst()
                .orElseThrow();
        var trial = new FutureTask<>(() -> isFit((DeviceBackend) backend));
        BackendSupport.threads("ccl4j-doctor").newThread(trial).start();
        System.exit(trial.get() ? 0 : FAILED);
    }

    private static boolean isFit(DeviceBackend backend) {
        SignalHandlers handlers = SignalHandlers.note();
        boolean works = true;
        try {
            tryDevice(backend, device(backend.probe().deviceCount()));
        } catch (RuntimeException | LinkageError e) {
            IO.println("FAILED: " + (e.getMessage() == null ? e : e.getMessage()));
            works = false;
        }
        var taken = new TreeSet<>(handlers.restore());
        taken.addAll(SignalHandlers.everRestored());
        if (taken.isEmpty()) IO.println("The JVM's signal handlers are untouched.");
        else IO.println("FAILED: " + SignalHandlers.advice("The vendor's library", List.copyOf(taken)));
        backend.advice().forEach(advice -> IO.println("Advice: " + advice));
        return works && taken.isEmpty();
    }

    private static int device(int count) {
        String named = ENVIRONMENT.get("CCL4J_DEVICE").orElse("0");
        if (named.matches("\\d{1,9}") && Integer.parseInt(named) < count) return Integer.parseInt(named);
        throw new IllegalArgumentException(
                "CCL4J_DEVICE must be from 0 to " + (count - 1) + ", but is \"" + named + "\"");
    }

    private static void tryDevice(DeviceBackend backend, int device) {
        CommunicatorFactory factory = backend.configure(ENVIRONMENT, false).forGroup(new OneRank(device), LIMIT);
        Driver driver = backend.open(device);
        driver.bind();
        IO.println("Opened " + driver.name() + ".");

        long start = System.nanoTime();
        Communicator communicator = factory.joinGroup(factory.newId(false), 1, 0);
        communicator.awaitReady();
        IO.println("Made the communicator in "
                + Duration.ofNanos(System.nanoTime() - start).toMillis() + " ms.");

        var work = new Work(driver, factory.createStream(driver), new ArrayList<>());
        allReduce(communicator, work);
        IO.println("An all-reduce gave the right values.");

        communicator.destroy();
        work.allocations().forEach(driver::free);
        driver.destroyStream(work.stream());
    }

    private static void allReduce(Communicator communicator, Work work) {
        Driver driver = work.driver();
        MemorySegment values = Arena.global().allocate(JAVA_FLOAT, COUNT);
        for (int i = 0; i < COUNT; i++) values.setAtIndex(JAVA_FLOAT, i, i + 1);
        var in = new Buffer(work.deviceScratch(values.byteSize()), COUNT, DType.FLOAT32);
        var out = new Buffer(work.deviceScratch(values.byteSize()), COUNT, DType.FLOAT32);
        driver.upload(in.address(), values);
        driver.zero(out.address(), out.byteSize());

        communicator.allReduce(out, in, ReduceOp.SUM, work);
        while (!driver.synchronize(work.stream(), Duration.ofMillis(100))) communicator.checkHealth();

        MemorySegment sums = work.hostScratch(values.byteSize());
        driver.download(sums, out.address());
        if (sums.mismatch(values) >= 0) throw new CclException("an all-reduce gave wrong values; test the device");
    }

    private record Work(Driver driver, long stream, List<Long> allocations) implements Launch {
        @Override
        public long deviceScratch(long bytes) {
            allocations.add(driver.allocate(bytes));
            return allocations.getLast();
        }

        @Override
        public long deviceIndex(long[] values) {
            long address = deviceScratch((long) values.length * Long.BYTES);
            driver.upload(address, Arena.global().allocateFrom(JAVA_LONG, values));
            return address;
        }

        @Override
        public MemorySegment hostScratch(long bytes) {
            return Arena.global().allocate(bytes, 64);
        }
    }

    private record OneRank(int index) implements Topology {
        @Override
        public int rank() {
            return 0;
        }

        @Override
        public int size() {
            return 1;
        }

        @Override
        public String host(int rank) {
            return "localhost";
        }

        @Override
        public int device(int rank) {
            return index;
        }

        @Override
        public InetAddress address() {
            return InetAddress.getLoopbackAddress();
        }
    }
}
