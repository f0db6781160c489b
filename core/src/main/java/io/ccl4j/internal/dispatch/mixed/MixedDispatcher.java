package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.dispatch.CollectiveSequencer;
import io.ccl4j.internal.dispatch.ControlOperation;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries out the calls of a group whose ranks have different backends. */
public final class MixedDispatcher implements Dispatcher {
    private static final int COPY_THREADS = 4;

    final OperationTracker tracker;
    final LinkControlPlane control;
    final Islands islands;
    final Memory memory;
    final CollectiveSequencer sequencer = new CollectiveSequencer();

    /** Numbers this rank's tensor lists. */
    final AtomicInteger tensorLists = new AtomicInteger();

    private final Executor copier = PlatformThreads.atMost(COPY_THREADS, "ccl4j-copy");
    private final Supplier<IslandGroup> openIsland;
    private volatile @Nullable IslandGroup island;

    /** {@code openIsland} makes the group of this rank's island, together with its other ranks. */
    public MixedDispatcher(
            OperationTracker tracker,
            LinkControlPlane control,
            Islands islands,
            Memory memory,
            Supplier<IslandGroup> openIsland) {
        this.tracker = tracker;
        this.control = control;
        this.islands = islands;
        this.memory = memory;
        this.openIsland = openIsland;
    }

    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        return MixedTransfers.of(this, call);
    }

    @Override
    public Operation<CollectiveCall> operationFor(CollectiveCall call) {
        return new MixedOperation<>(this, call) {
            @Override
            Task post(Steps steps) {
                return new MixedCollective(dispatcher, call, steps).start();
            }
        };
    }

    @Override
    public Operation<TensorListCall> operationFor(TensorListCall call) {
        return MixedTransfers.of(this, call);
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        if (!call.isCollective()) return new ControlOperation(tracker, call);
        return new MixedOperation<>(this, call) {
            @Override
            Task post(Steps steps) {
                return call.startMessages();
            }
        };
    }

    @Override
    public void open(ArgumentChecks checks) {
        try {
            island = openIsland.get();
        } catch (CclException e) {
            // The other islands take no part in this, and learn the cause from the group's failure.
            throw tracker.fail(inWholeGroup(e));
        }
    }

    @Override
    public Communicator communicator(ArgumentChecks checks, String method) {
        throw new UnsupportedOperationException(method + "() needs a group whose ranks all have one backend, since no"
                + " vendor's communicator spans a mixed group; make a subgroup with newGroup or split");
    }

    IslandGroup island() {
        return Objects.requireNonNull(island);
    }

    /** The island's group can fail alone, as when the work of its device is aborted. */
    IslandGroup usableIsland() {
        CclException failure = island().tracker().failure();
        if (failure != null) throw inWholeGroup(failure);
        return island();
    }

    /** A rank that is to blame has mostly left the whole group too, whose account has the right numbers. */
    CclException inWholeGroup(CclException failure) {
        List<Integer> ranks = failure.ranks().stream().map(islands.own()::get).toList();
        for (int rank : ranks) {
            if (rank != control.members().rank()) control.requireNotFailed(rank);
        }
        return Failures.blaming(ranks, "among the " + islands.backend() + " ranks: ", failure);
    }

    /** Runs a copy or an allocation on another thread, unless the group has failed before its turn. */
    CompletableFuture<?> copy(Runnable action) {
        return CompletableFuture.runAsync(
                () -> {
                    CclException failure = tracker.failure();
                    if (failure != null) throw failure;
                    action.run();
                },
                copier);
    }

    boolean isOnDevice() {
        return !(memory instanceof HostMemory);
    }

    @Override
    public long reservedBytes() {
        return island().dispatcher().reservedBytes();
    }

    @Override
    public long reservedBytes(int peer) {
        return islands.isOwn(peer) ? island().dispatcher().reservedBytes(islands.within(peer)) : 0;
    }

    @Override
    public Task recover() {
        IslandGroup opened = island;
        if (opened == null) return Task.done();
        opened.tracker().fail(new CclException("the group is being shrunk"));
        return opened.dispatcher().recover();
    }

    /** A rank does not know the limits of the other islands' devices, and this is above theirs. */
    @Override
    public Duration recoveryLimit() {
        return tracker.settings().timeout().multipliedBy(2).plusMinutes(3);
    }

    @Override
    public void close() {
        IslandGroup opened = island;
        if (opened != null) opened.close().run();
    }
}
