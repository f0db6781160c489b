package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.NativeCallException;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Primitive;
import io.ccl4j.spi.Settings;
import io.ccl4j.spi.Topology;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Makes one group's communicators, with the settings that it asked for, as far as its chip and its hosts allow. */
final class HcclCommunicators implements CommunicatorFactory {
    static final String RANK_TABLE = "RANK_TABLE_FILE";

    private final Cann cann;
    private final Release release;
    private final Chip chip;
    private final CommSettings settings;
    private final boolean isWorld;
    private final @Nullable RankTable table;

    /** The table, unless it only places the ranks. */
    private final @Nullable RankTable tableForHccl;

    // These are known once the group has its members.
    private @Nullable Topology topology;
    private Placement placement = Placement.UNKNOWN;
    private Duration timeout = Duration.ZERO;

    HcclCommunicators(Cann cann, Release release, Settings options, boolean isWorld, @Nullable RankTable table) {
        this.cann = cann;
        this.release = release;
        this.isWorld = isWorld;
        this.table = table;
        tableForHccl = table != null && table.isForHccl(Acl.getSocName()) ? table : null;
        chip = release.chip();
        settings = new CommSettings(cann, release, options, tableForHccl != null);
    }

    @Override
    public CommunicatorFactory forGroup(Topology members, Duration limit) {
        topology = members;
        placement = Placement.of(members, cann.isEmulated());
        timeout = limit;
        var address = Optional.of(members.address()).filter(own -> placement.hosts() > 1 && !own.isAnyLocalAddress());
        HcclVariables.plan(HcclVariables.defaults(HcclVariables.ENVIRONMENT, release, limit, address), isWorld);
        return this;
    }

    @Override
    public Duration connectLimit() {
        return HcclVariables.connectLimit(cann.isEmulated());
    }

    @Override
    public Map<String, String> sharedSettings() {
        Map<String, String> values = new HashMap<>(settings.shared());
        values.put(RANK_TABLE, table == null ? "none" : "a table with digest " + table.digest());
        return values;
    }

    @Override
    public boolean usesPairs() {
        return settings.pairSize() > 0 && (settings.isPairSizeGiven() || !placement.spansMeshes(chip));
    }

    /** A 310P may find no memory for its first communicator once anything else has been allocated. */
    @Override
    public boolean connectsAtOnce() {
        return !usesPairs() || (isWorld && chip == Chip.ASCEND_310P);
    }

    @Override
    public boolean has(Primitive primitive) {
        return switch (primitive) {
            case BROADCAST, REDUCE -> chip.hasSendRecv();
            case SCATTER -> chip.hasSendRecv() && cann.has("HcclScatter");
            case ALL_TO_ALL -> placement.hasAllToAll(chip);
            case EVEN_ALL_TO_ALL -> placement.hasAllToAll(chip) && cann.has("HcclAlltoAll");
            case GROUPED_MESSAGES -> !chip.isOld() && release.isAtLeast(9, 0) && cann.has("HcclGroupEnd");
            case UNEVEN_ALL_GATHER -> placement.hasUnevenCollectives(release) && cann.has("HcclAllGatherV");
        };
    }

    @Override
    public boolean groupCarriesMessages() {
        return chip.hasSendRecv();
    }

    @Override
    public boolean reducesUneven(DType type, ReduceOp op) {
        return placement.hasUnevenCollectives(release)
                && chip.reducesUneven(type, op)
                && cann.has("HcclReduceScatterV");
    }

    @Override
    public void requireCanConnect(List<Integer> ranks, boolean forPair) {
        if (!forPair) settings.name().ifPresent(HcclCommunicator::requireNameIsFree);
        Topology members = topology;
        if (members == null || !chip.isOld()) return;
        Placement these = Placement.of(members, ranks, cann.isEmulated());
        these.requireAllowedBy(chip);
        if (chip != Chip.ASCEND_910A || these.hosts() > 1) return;
        // Ranks that each see other devices number them alike, and then only HCCL can tell which they have.
        List<Integer> seen = VisibleDevices.ofThisProcess().physical();
        List<Integer> devices = ranks.stream()
                .map(members::device)
                .distinct()
                .filter(index -> index < seen.size())
                .toList();
        if (devices.size() == ranks.size())
            Placement.requireOneMesh(devices.stream().map(seen::get).toList());
    }

    @Override
    public OptionalInt device(int rank, int size) {
        if (table == null) return OptionalInt.empty();
        if (table.size() != size) {
            throw new IllegalArgumentException(RANK_TABLE + " has " + table.size() + " ranks, but WORLD_SIZE is " + size
                    + ". For a world that the table does not describe, give the option " + RANK_TABLE + "=off");
        }
        return OptionalInt.of(VisibleDevices.ofThisProcess().indexOf(table.physicalDevice(rank), rank));
    }

    @Override
    public Optional<String> firstHost() {
        return table == null ? Optional.empty() : table.firstHost();
    }

    /** Ranks whose table HCCL reads meet through it. */
    @Override
    public byte[] newId(boolean forPair) {
        if (!forPair && tableForHccl != null) return new byte[0];
        HcclVariables.apply();
        try (var _ = CannGate.enter()) {
            byte[] id = Hccl.getRootInfo();
            CannShutdown.WAITING_ROOTS.add(ByteBuffer.wrap(id));
            return id;
        } catch (NativeCallException e) {
            throw explain(e, forPair);
        }
    }

    @Override
    public Communicator joinGroup(byte[] id, int size, int rank) {
        return join(
                id,
                size,
                false,
                config -> tableForHccl == null
                        ? joinByRoot(id, size, rank, config)
                        : joinByTable(tableForHccl, rank, config));
    }

    @Override
    public Communicator joinPair(byte[] id, int rank) {
        return join(id, 2, true, config -> joinByRoot(id, 2, rank, config));
    }

    /** It has a pair's options, which leave out the group's name, since a later group may have taken that. */
    @Override
    public Optional<Communicator> joinAlone(byte[] id) {
        if (id.length == 0) return Optional.empty();
        return Optional.of(join(id, 1, true, config -> joinByRoot(id, 1, 0, config)));
    }

    private Communicator join(byte[] id, int size, boolean forPair, ToLongFunction<Optional<MemorySegment>> init) {
        HcclVariables.apply();
        long start = System.nanoTime();
        try (var _ = CannGate.enter();
                Arena arena = Arena.ofConfined()) {
            long context = Acl.getCurrentContext();
            long comm = init.applyAsLong(
                    size == 1 && forPair
                            ? settings.smallestConfig(arena, timeout)
                            : settings.config(arena, forPair, timeout));
            CannShutdown.WAITING_ROOTS.remove(ByteBuffer.wrap(id));
            long millis = Duration.ofNanos(System.nanoTime() - start).toMillis();
            System.getLogger("io.ccl4j")
                    .log(Level.DEBUG, () -> "A communicator of " + size + " ranks took " + millis + " ms to make");
            return new HcclCommunicator(comm, size, context, release, settings, forPair);
        } catch (NativeCallException e) {
            throw explain(e, forPair);
        }
    }

    private static long joinByRoot(byte[] id, int size, int rank, Optional<MemorySegment> config) {
        return config.isPresent()
                ? Hccl.commInitRootInfoConfig(size, id, rank, config.get())
                : Hccl.commInitRootInfo(size, id, rank);
    }

    /** HCCL takes only a path, and only the strictest spelling, so it gets a clean copy. */
    private static long joinByTable(RankTable ranks, int rank, Optional<MemorySegment> config) {
        try {
            Path file = Files.createTempFile("ccl4j-ranks-", ".json");
            try {
                Files.writeString(file, ranks.canonical());
                return config.isPresent()
                        ? Hccl.commInitClusterInfoConfig(file, rank, config.get())
                        : Hccl.commInitClusterInfo(file, rank);
            } finally {
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            throw new CclException("cannot write a copy of " + RANK_TABLE + " for HCCL: " + e, e);
        }
    }

    /** HCCL reports a lack of memory under several codes, so any code that has no other likely cause gets that advice. */
    private NativeCallException explain(NativeCallException e, boolean forPair) {
        String cause;
        if (e.code() == hccl_h.HCCL_E_UNAVAIL() || e.code() == hccl_h.HCCL_E_TCP_CONNECT()) {
            cause = ", probably because a port is taken. HCCL listens on the host's ports from 60000 up, unless"
                    + " HCCL_IF_BASE_PORT or HCCL_HOST_SOCKET_PORT_RANGE moves them. It also listens on the NPU's port"
                    + " 16666, so processes that share an NPU need HCCL_NPU_SOCKET_PORT_RANGE=auto on all ranks";
        } else if (e.code() == hccl_h.HCCL_E_TIMEOUT()) {
            cause = ", because its ranks did not all reach each other. If none has died, check HCCL_IF_IP or"
                    + " HCCL_SOCKET_IFNAME, and the firewall";
        } else {
            cause = ", which needs " + settings.mebibytes(forPair) + " MiB of device memory with "
                    + (forPair
                            ? BufferSizes.PAIR + "=" + settings.pairSize()
                            : BufferSizes.GROUP + "=" + settings.groupSize());
        }
        String message = "cannot make a communicator" + cause + ": " + e.getMessage()
                + " (HCCL's log is under $HOME/ascend/log/debug/plog)";
        return new NativeCallException(message, e.function(), e.code(), e.detail());
    }
}
