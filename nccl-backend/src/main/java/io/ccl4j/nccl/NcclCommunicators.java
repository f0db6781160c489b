package io.ccl4j.nccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Primitive;
import io.ccl4j.spi.Topology;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Makes one group's communicators.
 *
 * @param timeout the group's
 */
record NcclCommunicators(NcclVersion version, NcclOptions options, Duration timeout) implements CommunicatorFactory {
    @Override
    public CommunicatorFactory forGroup(Topology topology, Duration groupTimeout) {
        return new NcclCommunicators(version, options, groupTimeout);
    }

    /**
     * Two releases do not speak one protocol. From 2.23 on they refuse each other, but without naming the ranks. Nor
     * does NCCL compare the limit on thread blocks, and ranks that differ in it would connect different channels.
     */
    @Override
    public Map<String, String> sharedSettings() {
        OptionalInt ctas = options.pairMaxCtas();
        return Map.of(
                "the NCCL version",
                version.toString(),
                NcclOptions.PAIRS,
                usesPairs() ? "on" : "off",
                NcclOptions.PAIR_MAX_CTAS,
                ctas.isPresent() ? String.valueOf(ctas.getAsInt()) : "unset",
                NcclTypes.MIN_MAX,
                NcclTypes.usesOwnMinAndMax() ? "nccl" : "exact");
    }

    @Override
    public boolean usesPairs() {
        return options.usesPairs();
    }

    /** A pair's communicator costs about as much time and memory as the group's. */
    @Override
    public boolean connectsForBatches() {
        return usesPairs();
    }

    @Override
    public boolean has(Primitive primitive) {
        return primitive == Primitive.UNEVEN_ALL_GATHER || CommunicatorFactory.super.has(primitive);
    }

    @Override
    public boolean reducesUneven(DType type, ReduceOp op) {
        return true;
    }

    @Override
    public long createStream(Driver driver) {
        return options.highPriority()
                ? Cuda.streamCreateWithHighestPriority(cuda_h.CU_STREAM_NON_BLOCKING())
                : driver.createStream();
    }

    @Override
    public byte[] newId(boolean forPair) {
        return Nccl.getUniqueId();
    }

    @Override
    public Communicator joinGroup(byte[] id, int size, int rank) {
        return join(
                new CommConfig(
                        options.blocking(), OptionalInt.empty(), options.name().orElse(nameOf(id))),
                id,
                size,
                rank);
    }

    @Override
    public Communicator joinPair(byte[] id, int rank) {
        return join(new CommConfig(options.blocking(), options.pairMaxCtas(), nameOf(id)), id, 2, rank);
    }

    @Override
    public Optional<Communicator> joinAlone(byte[] id) {
        return Optional.of(joinGroup(id, 1, 0));
    }

    private Communicator join(CommConfig config, byte[] id, int size, int rank) {
        return new NcclCommunicator(new CommHandle(version, config, id, size, rank), rank, timeout);
    }

    /** A name that all its ranks work out alike. */
    private static String nameOf(byte[] id) {
        return "ccl4j-" + HexFormat.of().toHexDigits(Arrays.hashCode(id));
    }

    /**
     * An abort frees device memory, which waits for every running kernel, also one that is stuck in the next
     * communicator. From 2.22 on, a group of aborts stops all the kernels first.
     */
    @Override
    public void abort(List<Communicator> stuck) {
        List<CommHandle> handles =
                stuck.stream().map(each -> ((NcclCommunicator) each).handle()).toList();
        if (version.groupsAborts()) CommHandle.abort(handles);
        else stuck.forEach(Communicator::abort);
    }
}
