package io.ccl4j.internal.config;

import io.ccl4j.internal.mapped.MappedTensors;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.internal.util.OnOrOff;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.Settings;
import io.ccl4j.transport.link.Keepalive;
import io.ccl4j.transport.link.Secret;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;

/** The one place where a group's settings are read: its options first, then the environment. */
public final class Options implements Settings {
    public static final String RANK = "RANK";
    public static final String SIZE = "WORLD_SIZE";
    public static final String LOCAL_RANK = "LOCAL_RANK";
    public static final String MASTER_ADDR = "MASTER_ADDR";
    public static final String MASTER_PORT = "MASTER_PORT";
    public static final String BACKEND = "CCL4J_BACKEND";
    public static final String BIND_ADDRESS = "CCL4J_BIND_ADDRESS";
    public static final String SOCKET_IFNAME = "CCL4J_SOCKET_IFNAME";
    public static final String KEEPALIVE = "CCL4J_KEEPALIVE";
    public static final String DEVICE = "CCL4J_DEVICE";
    public static final String SECRET = "CCL4J_SECRET";
    public static final String TIMEOUT = "CCL4J_TIMEOUT";

    public static final String LOCAL_SIZE = "LOCAL_WORLD_SIZE";
    public static final String EXTERNAL_STORE = "CCL4J_EXTERNAL_STORE";
    public static final String TRANSPORT = "CCL4J_TRANSPORT";
    public static final String MIXED = "CCL4J_MIXED";
    public static final String DEVICE_RECOVERY = "CCL4J_DEVICE_RECOVERY";
    public static final String CHECKS = "CCL4J_CHECKS";
    public static final String MAX_MESSAGE = "CCL4J_MAX_MESSAGE_MIB";

    private static final Set<String> OF_JOB = Set.of(
            RANK,
            SIZE,
            MASTER_ADDR,
            MASTER_PORT,
            BACKEND,
            BIND_ADDRESS,
            SOCKET_IFNAME,
            KEEPALIVE,
            DEVICE,
            DEVICE_RECOVERY,
            LOCAL_RANK,
            LOCAL_SIZE,
            EXTERNAL_STORE,
            TRANSPORT,
            MappedTensors.SETTING,
            MIXED,
            Protocol.SETTING,
            SECRET);
    private static final Set<String> OF_GROUP =
            Set.of(Protocol.GROUP_NAME, Protocol.LAZY_INIT, Protocol.NPU_BATCH, TIMEOUT, CHECKS, MAX_MESSAGE);
    /** The largest world. It is also the most connections that the store takes. */
    public static final int MOST_RANKS = 1 << 16;

    /** The largest world that the fake backend poses in. */
    public static final int MOST_FAKE_RANKS = 1 << 24;

    /** PyTorch's default port. */
    public static final int USUAL_PORT = 29_500;

    public static final String LOOPBACK = "127.0.0.1";
    public static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

    /** Keeps deadlines in nanoseconds from overflowing. */
    private static final Duration LONGEST_TIMEOUT = Duration.ofDays(10_000);

    private final Map<String, String> values;

    private Options(Map<String, String> values) {
        this.values = values;
    }

    /** Also translates the launcher's variables, so that rank, size and master are found under the names above. */
    public static Options ofWorld(Map<String, String> options, Map<String, String> environment) {
        Options ofProgram = new Options(Map.of()).with(options, true);
        // A program may ask for a world of its own inside any job.
        if (ofProgram.get(SIZE).equals(Optional.of("1"))) ofProgram = ofProgram.orElse(Map.of(RANK, "0"));
        // The launcher hosts a store on its own port, not on another that the program has chosen.
        String launchersPort = environment.get(MASTER_PORT);
        if (launchersPort != null
                && !ofProgram.get(MASTER_PORT).orElse(launchersPort).equals(launchersPort)) {
            ofProgram = ofProgram.orElse(Map.of(EXTERNAL_STORE, "off"));
        }
        Options given = ofProgram.orElse(environment);
        // What the launcher says of its own world is not true of another.
        boolean isOtherWorld = ofProgram.has(SIZE)
                && !ofProgram.get(SIZE).equals(of(environment).get(SIZE));
        if (isOtherWorld && !ofProgram.has(LOCAL_SIZE)) given.values.remove(LOCAL_SIZE);
        if (given.get(RankTableFile.SETTING).orElse("").matches("(?i)off|none"))
            given.values.remove(RankTableFile.SETTING);
        return given.orElse(Launchers.defaults(given, ofProgram));
    }

    /** These variables as they are, for a process that starts ranks and is none itself. */
    public static Options of(Map<String, String> environment) {
        return new Options(Map.copyOf(environment));
    }

    Options orElse(Map<String, String> defaults) {
        Map<String, String> merged = new HashMap<>(defaults);
        values.forEach((name, value) -> {
            if (!value.isBlank()) merged.put(name, value);
        });
        return new Options(merged);
    }

    /** These settings, with some replaced by ccl4j itself. */
    public Options overriddenBy(Map<String, String> replacements) {
        return new Options(replacements).orElse(values);
    }

    /** For the meeting of a job's ranks, each of which tells the others the backend that it has chosen. */
    public Options forBackend(String chosen) {
        // A bad value is refused before anything is sent.
        var _ = isOn(MIXED, false);
        return overriddenBy(Map.of(BACKEND, chosen));
    }

    /** A subgroup has its parent's settings, except those that it is given. */
    public Options ofSubgroup(Map<String, String> options) {
        return with(options, false);
    }

    private Options with(Map<String, String> options, boolean isWorld) {
        Set<String> known = new TreeSet<>(OF_GROUP);
        if (isWorld) known.addAll(OF_JOB);
        // Every backend's options are known and checked, so that one program can set them wherever it runs.
        List<Backend> backends = Backends.all();
        for (Backend backend : backends) known.addAll(backend.options());
        Map<String, String> own = new HashMap<>();
        options.forEach((given, value) -> {
            String name = given.toUpperCase(Locale.ROOT);
            if (!known.contains(name)) {
                throw new IllegalArgumentException("unknown option " + given + "; " + (isWorld ? "the" : "a subgroup's")
                        + " options are " + known);
            }
            if (!value.isBlank()) own.put(name, value);
        });
        Map<String, String> merged = new HashMap<>(values);
        for (Backend backend : backends) {
            backend.checkOptions(new Options(own));
            merged.keySet().removeAll(backend.uninheritedOptions());
        }
        merged.remove(Protocol.GROUP_NAME);
        merged.putAll(own);
        return new Options(merged);
    }

    @Override
    public Optional<String> get(String name) {
        return Optional.ofNullable(values.get(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    public boolean has(String name) {
        return get(name).isPresent();
    }

    Set<String> names() {
        return values.keySet();
    }

    /** As {@code NAME=value}, for a message. */
    public String quote(String name) {
        return name + "=" + get(name).orElse("");
    }

    public OptionalInt number(String name, int least, int most) {
        Optional<String> text = get(name);
        if (text.isEmpty()) return OptionalInt.empty();
        try {
            int value = Integer.parseInt(text.get());
            if (value >= least && value <= most) return OptionalInt.of(value);
        } catch (NumberFormatException e) {
            // reported below, like a number that is out of range
        }
        throw invalid(name, "a whole number from " + least + (most == Integer.MAX_VALUE ? " up" : " to " + most));
    }

    public boolean isOn(String name, boolean byDefault) {
        Optional<Boolean> value = OnOrOff.parse(get(name).orElse(byDefault ? "on" : "off"));
        if (value.isEmpty()) throw invalid(name, "on or off");
        return value.get();
    }

    /** The address of rank 0 in a job whose ranks are all on one host. */
    public String ownHost() {
        return get(BIND_ADDRESS).orElse(LOOPBACK);
    }

    /** Whether the launcher says that all ranks are on this host. Both this and {@link #spansHosts} may be false. */
    public boolean isOnOneHost() {
        return has(LOCAL_SIZE) && !spansHosts();
    }

    /** Whether the launcher says that some ranks are on other hosts. */
    public boolean spansHosts() {
        int size = number(SIZE, 1, Integer.MAX_VALUE).orElse(1);
        return number(LOCAL_SIZE, 1, Integer.MAX_VALUE).orElse(size) < size;
    }

    public boolean isInPod() {
        return has("KUBERNETES_SERVICE_HOST");
    }

    public Secret secret() {
        return get(SECRET).map(Secret::of).orElse(Secret.NONE);
    }

    public Keepalive keepalive() {
        if (get(KEEPALIVE).flatMap(OnOrOff::parse).equals(Optional.of(false))) return new Keepalive(0);
        return new Keepalive(number(KEEPALIVE, Keepalive.LEAST_SECONDS, Keepalive.MOST_SECONDS)
                .orElse(Keepalive.DEFAULT.seconds()));
    }

    public boolean usesSharedMemory() {
        return switch (get(TRANSPORT).orElse("auto").toLowerCase(Locale.ROOT)) {
            case "auto", "shm" -> true;
            case "tcp" -> false;
            default -> throw invalid(TRANSPORT, "auto or tcp");
        };
    }

    public boolean mapsTensors() {
        return isOn(MappedTensors.SETTING, true) && usesSharedMemory();
    }

    public Duration timeout() {
        Optional<String> text = get(TIMEOUT);
        if (text.isEmpty()) return DEFAULT_TIMEOUT;
        try {
            double seconds = new BigDecimal(text.get()).doubleValue();
            if (seconds > 0) return checkLimit(Duration.ofNanos(Math.max(Math.round(seconds * 1e9), 1)));
        } catch (NumberFormatException e) {
            // reported below, like a number that is out of range
        }
        throw invalid(TIMEOUT, "a number of seconds above 0");
    }

    /** A timeout for one call, within the same bounds as the group's. */
    public static Duration checkLimit(Duration limit) {
        if (!limit.isPositive()) throw new IllegalArgumentException("the limit must be above 0, but is " + limit);
        return limit.compareTo(LONGEST_TIMEOUT) < 0 ? limit : LONGEST_TIMEOUT;
    }

    public static IllegalArgumentException missing(String name, String builderMethod) {
        return new IllegalArgumentException(name + " is not set. Start the program with \"ccl4j run -n N\", torchrun,"
                + " mpirun or srun; or set " + String.join(", ", List.of(RANK, SIZE, MASTER_ADDR, MASTER_PORT))
                + "; or call ProcessGroup.builder()." + builderMethod);
    }

    public IllegalArgumentException invalid(String name, String expected) {
        return new IllegalArgumentException(name + " must be " + expected + ", but is \"" + values.get(name) + "\"");
    }
}
