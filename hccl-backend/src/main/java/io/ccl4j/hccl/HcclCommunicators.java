package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Makes one group's communicators, with the buffer sizes that it asked for. */
final class HcclCommunicators implements CommunicatorFactory {
    static final String RANK_TABLE = "RANK_TABLE_FILE";

    private static final int DEFAULT_PAIR_SIZE = 20;

    private final Cann cann;
    private final @Nullable RankTable table;
    private final int groupSize;
    private final int pairSize;

    /** The size that HCCL takes by itself. */
    private final int unconfiguredSize;

    HcclCommunicators(Cann cann, BufferSizes sizes, @Nullable RankTable table) {
        this.cann = cann;
        this.table = table;
        boolean configurable = cann.has("HcclCommInitRootInfoConfig");
        groupSize = sizes.group().orElse(hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE());
        pairSize = sizes.pair().orElse(configurable ? DEFAULT_PAIR_SIZE : 0);
        unconfiguredSize = sizeFromEnvironment();
        boolean groupConfigurable = table == null ? configurable : cann.has("HcclCommInitClusterInfoConfig");
        if ((pairSize > 0 && !configurable) || (groupSize != unconfiguredSize && !groupConfigurable)) {
            throw new IllegalArgumentException("this CANN cannot size single communicators: set " + BufferSizes.PAIR
                    + "=0, and give " + BufferSizes.GROUP + " only in the environment");
        }
    }

    private static int sizeFromEnvironment() {
        String text = System.getenv(BufferSizes.GROUP);
        if (text == null || text.isEmpty()) return hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE();
        if (text.matches("[1-9]\\d{0,8}")) return Integer.parseInt(text);
        throw new IllegalArgumentException(
                BufferSizes.GROUP + " is read by HCCL too, so in the environment it must be a"
                        + " plain number of MB, such as 200, but is \"" + text + "\"");
    }

    @Override
    public Map<String, String> sharedSettings() {
        return Map.of(
                BufferSizes.GROUP,
                String.valueOf(groupSize),
                BufferSizes.PAIR,
                String.valueOf(pairSize),
                RANK_TABLE,
                table == null ? "none" : "a table with digest " + table.digest());
    }

    @Override
    public boolean usesPairs() {
        return pairSize > 0;
    }

    @Override
    public OptionalInt device(int rank, int size) {
        if (table == null) return OptionalInt.empty();
        if (table.size() != size) {
            throw new IllegalArgumentException(
                    RANK_TABLE + " has " + table.size() + " ranks in its server_list, but WORLD_SIZE is " + size);
        }
        return OptionalInt.of(VisibleDevices.ofThisProcess().indexOf(table.physicalDevice(rank), rank));
    }

    @Override
    public Optional<String> firstHost() {
        return table == null ? Optional.empty() : table.firstHost();
    }

    /** Ranks that have a table meet through it. */
    @Override
    public byte[] newId(boolean forPair) {
        return forPair || table == null ? Hccl.getRootInfo() : new byte[0];
    }

    @Override
    public Communicator joinGroup(byte[] id, int size, int rank) {
        return open(BufferSizes.GROUP, groupSize, () -> {
            if (table != null) return joinByTable(table, rank);
            if (groupSize == unconfiguredSize) return Hccl.commInitRootInfo(size, id, rank);
            return withConfig(groupSize, config -> Hccl.commInitRootInfoConfig(size, id, rank, config));
        });
    }

    @Override
    public Communicator joinPair(byte[] id, int rank) {
        return open(
                BufferSizes.PAIR,
                pairSize,
                () -> withConfig(pairSize, config -> Hccl.commInitRootInfoConfig(2, id, rank, config)));
    }

    /** HCCL reports a lack of memory under several codes, so every failure says what was being asked for. */
    private static Communicator open(String setting, int bufferSize, LongSupplier init) {
        long mebibytes = 2L * bufferSize + 1;
        try {
            return new HcclCommunicator(init.getAsLong(), mebibytes << 20);
        } catch (NativeCallException e) {
            String message = "cannot make a communicator, which needs " + mebibytes + " MiB of device memory with "
                    + setting + "=" + bufferSize + ": " + e.getMessage();
            throw new NativeCallException(message, e.function(), e.code(), e.detail());
        }
    }

    /** HCCL takes only a path, and only the strictest spelling, so it gets a clean copy. */
    private long joinByTable(RankTable ranks, int rank) {
        try {
            Path file = Files.createTempFile("ccl4j-ranks-", ".json");
            try {
                Files.writeString(file, ranks.canonical());
                if (groupSize == unconfiguredSize) return Hccl.commInitClusterInfo(file, rank);
                return withConfig(groupSize, config -> Hccl.commInitClusterInfoConfig(file, rank, config));
            } finally {
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            throw new CclException("cannot write a copy of " + RANK_TABLE + " for HCCL: " + e, e);
        }
    }

    private long withConfig(int bufferSize, ToLongFunction<MemorySegment> init) {
        int capability = cann.has("HcclGetCommConfigCapability") ? Hccl.getCommConfigCapability() : 0;
        try (Arena arena = Arena.ofConfined()) {
            return init.applyAsLong(CommConfig.create(arena, capability, bufferSize));
        }
    }
}
