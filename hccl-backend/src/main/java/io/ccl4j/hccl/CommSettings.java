package io.ccl4j.hccl;

import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What a group asks of its communicators, checked against what the installed CANN can give. */
final class CommSettings {
    private static final int DEFAULT_PAIR_SIZE = 20;

    private final Release release;
    private final Settings environment;
    private final BufferSizes sizes;
    private final Map<CommOption, String> options;
    private final boolean configurable;

    /** The buffer size that HCCL takes by itself. */
    private final int unconfiguredSize;

    CommSettings(Cann cann, Release release, Settings settings, boolean byTable) {
        this(release, settings, HcclVariables.ENVIRONMENT, cann.has("HcclCommInitRootInfoConfig"));
        boolean groupConfigurable = byTable ? cann.has("HcclCommInitClusterInfoConfig") : configurable;
        if ((pairSize() > 0 && !configurable) || (groupSize() != unconfiguredSize && !groupConfigurable)) {
            throw new IllegalArgumentException("this CANN cannot size single communicators: set " + BufferSizes.PAIR
                    + "=0, and give " + BufferSizes.GROUP + " only in the environment");
        }
        if (!options.isEmpty() && !groupConfigurable) {
            throw new IllegalArgumentException("this CANN takes " + options.keySet() + " only from the environment");
        }
    }

    CommSettings(Release release, Settings settings, Settings environment, boolean configurable) {
        this.release = release;
        this.environment = environment;
        this.configurable = configurable;
        sizes = BufferSizes.read(settings);
        unconfiguredSize = BufferSizes.ofEnvironment();
        options = CommOption.read(settings, environment);
        options.forEach((option, value) -> option.requireSupported(value, release));
    }

    int groupSize() {
        return sizes.group().orElse(hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE());
    }

    /** A 310P can send only within a communicator of two, so it gets the smallest in place of none. */
    int pairSize() {
        int size = sizes.pair().orElse(configurable ? DEFAULT_PAIR_SIZE : 0);
        return release.chip().hasSendRecv() ? size : Math.max(size, 1);
    }

    /** The device memory that a communicator holds. */
    long mebibytes(boolean forPair) {
        return 2L * (forPair ? pairSize() : groupSize()) + 1;
    }

    boolean isPairSizeGiven() {
        return sizes.pair().isPresent();
    }

    Optional<String> name() {
        return Optional.ofNullable(options.get(CommOption.HCCL_COMM_NAME));
    }

    boolean usesVectorCores(boolean forPair) {
        String mode = forPair
                ? ofEnvironment(CommOption.HCCL_OP_EXPANSION_MODE)
                : inEffect(CommOption.HCCL_OP_EXPANSION_MODE);
        return (mode.equals("DEFAULT") ? ofEnvironment(CommOption.HCCL_OP_EXPANSION_MODE) : mode).startsWith("AIV");
    }

    Map<String, String> shared() {
        Map<String, String> values = new HashMap<>(
                Map.of(BufferSizes.GROUP, String.valueOf(groupSize()), BufferSizes.PAIR, String.valueOf(pairSize())));
        for (CommOption option : CommOption.values()) {
            if (option.mustAgree()) values.put(option.name(), inEffect(option));
        }
        return values;
    }

    /** The config of a communicator, or nothing if the environment says it all. */
    Optional<MemorySegment> config(Arena arena, boolean forPair, Duration timeout) {
        return config(arena, forPair, forPair ? pairSize() : groupSize(), timeout);
    }

    /** A pair's config with the least buffer that HCCL takes, or nothing if this CANN takes no config. */
    Optional<MemorySegment> smallestConfig(Arena arena, Duration timeout) {
        return configurable ? config(arena, true, 1, timeout) : Optional.empty();
    }

    private Optional<MemorySegment> config(Arena arena, boolean forPair, int bufferSize, Duration timeout) {
        Map<CommOption, String> fields = new EnumMap<>(CommOption.class);
        if (release.isAtLeast85()
                && environment.get(CommOption.HCCL_EXEC_TIMEOUT.name()).isEmpty()) {
            HcclVariables.executionSeconds(release.chip(), timeout)
                    .ifPresent(seconds -> fields.put(CommOption.HCCL_EXEC_TIMEOUT, String.valueOf(seconds)));
        }
        fields.putAll(options);
        if (forPair) fields.keySet().removeIf(option -> !option.servesPairs());
        if (!forPair && fields.isEmpty() && groupSize() == unconfiguredSize) return Optional.empty();
        // These releases have no way to leave the field to the environment, which a config outranks.
        if (!release.hasField(hccl_h.HCCL_COMM_CONFIG_SUPPORT_INIT_BY_ENV())
                && ofEnvironment(CommOption.HCCL_DETERMINISTIC).equals("TRUE")) {
            fields.putIfAbsent(CommOption.HCCL_DETERMINISTIC, "TRUE");
        }
        return Optional.of(CommConfig.create(arena, release, bufferSize, fields));
    }

    private String inEffect(CommOption option) {
        return options.getOrDefault(option, ofEnvironment(option));
    }

    private String ofEnvironment(CommOption option) {
        return environment
                .get(option.name())
                .map(text -> option.parse(text).orElse(text))
                .orElse(option == CommOption.HCCL_DETERMINISTIC ? "FALSE" : "no value");
    }
}
