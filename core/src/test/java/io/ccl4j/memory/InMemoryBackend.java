package io.ccl4j.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** A device backend that lives in this JVM, so that tests can stop any of its calls at will. */
public final class InMemoryBackend implements DeviceBackend {
    public static final String NAME = "in-memory";

    /** The option that makes communicators like NCCL's, which abort queued work. Otherwise they are like HCCL's. */
    public static final String ABORTS = "IN_MEMORY_ABORTS";

    /** The option for how long the vendor waits for the ranks of an id, in ISO 8601. */
    public static final String CONNECT_LIMIT = "IN_MEMORY_CONNECT_LIMIT";

    /** Runs once, when this thread is next about to look for the communicator of a pair. */
    public static final ThreadLocal<Runnable> ON_NEXT_CHOICE_OF_STREAM = new ThreadLocal<>();

    private static final AtomicInteger NEXT_DEVICE = new AtomicInteger();
    private static final Map<Integer, InMemoryDriver> DEVICES = new ConcurrentHashMap<>();

    /** A device that no other test uses, since core keeps a device open for the life of the process. */
    public static InMemoryDriver newDevice() {
        return DEVICES.computeIfAbsent(NEXT_DEVICE.getAndIncrement(), InMemoryDriver::new);
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public int priority() {
        return -1;
    }

    @Override
    public Probe probe() {
        return new Probe(NEXT_DEVICE.get(), true, List.of());
    }

    @Override
    public Set<String> options() {
        return Set.of(ABORTS, CONNECT_LIMIT);
    }

    @Override
    public Driver open(int device) {
        return DEVICES.get(device);
    }

    @Override
    public CommunicatorFactory configure(Settings settings, boolean isWorld) {
        boolean aborts = Boolean.parseBoolean(settings.get(ABORTS).orElse("false"));
        return new CommunicatorFactory() {
            @Override
            public Map<String, String> sharedSettings() {
                return Map.of();
            }

            @Override
            public boolean usesPairs() {
                Runnable hook = ON_NEXT_CHOICE_OF_STREAM.get();
                ON_NEXT_CHOICE_OF_STREAM.remove();
                if (hook != null) hook.run();
                return true;
            }

            @Override
            public boolean connectsForBatches() {
                return aborts;
            }

            @Override
            public byte[] newId(boolean forPair) {
                InMemoryDriver.bound().enter("newId");
                return UUID.randomUUID().toString().getBytes(UTF_8);
            }

            @Override
            public Communicator joinGroup(byte[] id, int size, int rank) {
                return new InMemoryCommunicator(InMemoryDriver.bound(), new String(id, UTF_8), size, rank, aborts);
            }

            @Override
            public Communicator joinPair(byte[] id, int rank) {
                return joinGroup(id, 2, rank);
            }

            @Override
            public Duration connectLimit() {
                return Duration.parse(settings.get(CONNECT_LIMIT).orElse("PT0S"));
            }

            @Override
            public Optional<Communicator> joinAlone(byte[] id) {
                InMemoryDriver.bound().enter("joinAlone");
                return Optional.of(joinGroup(id, 1, 0));
            }
        };
    }
}
