package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.dispatch.OffThread;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.WorkHandle;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns the steps of one operation into tasks: copies that may block, and calls in the island's group. It remembers
 * those that are running, since a failed operation cannot give its memory back before they have ended.
 */
final class Steps {
    private final MixedDispatcher dispatcher;
    private final Call call;
    private final List<CompletableFuture<?>> copies = new ArrayList<>();
    private final Set<WorkHandle> inIsland = new HashSet<>();
    private final Set<MemoryScope> scopes = ConcurrentHashMap.newKeySet();

    Steps(MixedDispatcher dispatcher, Call call) {
        this.dispatcher = dispatcher;
        this.call = call;
    }

    /** Succeeds once the work on an engine's stream that the call has to follow is over. */
    Task afterEngine() {
        return new Polled(() -> call.after().isComplete() ? Task.Progress.DONE : Task.Progress.IDLE, List.of());
    }

    /** Allocates or copies. On a device that may block, so another thread does it. */
    Task run(Runnable action) {
        if (!dispatcher.isOnDevice()) {
            action.run();
            return Task.done();
        }
        CompletableFuture<?> copy = dispatcher.copy(action);
        copies.add(copy);
        return new OffThread(copy).thenRun(() -> copies.removeIf(CompletableFuture::isDone));
    }

    /**
     * Like {@link #run}, for an action that takes scratch memory. The task that {@code use} starts with its result
     * follows, and then the scratch is given back.
     */
    <T> Task withScratch(Function<MemoryScope, T> action, Function<T, Task> use) {
        var scratch = new MemoryScope();
        var result = new AtomicReference<@Nullable T>();
        scopes.add(scratch);
        return run(() -> result.set(action.apply(scratch)))
                .then(() -> use.apply(Objects.requireNonNull(result.get())))
                .then(() -> run(() -> {
                    scopes.remove(scratch);
                    scratch.close();
                }));
    }

    /** A collective of the island, which {@code fillIn} describes in the island's own ranks. */
    Task inIsland(Consumer<CollectiveCall> fillIn) {
        IslandGroup island = dispatcher.usableIsland();
        Operation<CollectiveCall> operation =
                island.dispatcher().operationFor(new CollectiveCall(island.checks(), mode()));
        fillIn.accept(operation.call());
        return start(operation, dispatcher.islands.own());
    }

    /** Messages with ranks of the island, which are named by their ranks in the whole group. */
    Task inIsland(List<Transfer> transfers) {
        IslandGroup island = dispatcher.usableIsland();
        List<Transfer> renumbered = transfers.stream()
                .map(each ->
                        new Transfer(each.isSend(), each.view(), dispatcher.islands.within(each.peer()), each.tag()))
                .toList();
        var messages = new TransferCall(island.checks(), mode(), renumbered, transfers.size() > 1);
        return start(
                island.dispatcher().operationFor(messages),
                transfers.stream().map(Transfer::peer).toList());
    }

    private CallMode mode() {
        return CallMode.nested(call.hasOwnLimit() && call.isCollective() ? call.timeout() : null);
    }

    private Task start(Operation<?> operation, List<Integer> ranks) {
        WorkHandle work = operation.runShared();
        inIsland.add(work);
        int self = dispatcher.control.members().rank();
        return new Polled(
                () -> {
                    Task.Progress progress = work.poll();
                    if (progress != Task.Progress.DONE) return progress;
                    inIsland.remove(work);
                    try {
                        work.await();
                    } catch (CclException e) {
                        throw dispatcher.inWholeGroup(e);
                    }
                    return progress;
                },
                ranks.stream().filter(rank -> rank != self).toList());
    }

    /** Whether nothing is running any more. An operation of the island ends soon after that group has failed. */
    boolean haveEnded() {
        inIsland.removeIf(work -> work.poll() == Task.Progress.DONE);
        copies.removeIf(CompletableFuture::isDone);
        return inIsland.isEmpty() && copies.isEmpty();
    }

    /** Lets go of the scratch and of the call's memory: now, or else when the copies that are stuck have ended. */
    List<Block> release(Supplier<List<Block>> releaseCall) {
        Supplier<List<Block>> all = () -> {
            List<Block> unused = new ArrayList<>(releaseCall.get());
            scopes.forEach(scope -> unused.addAll(scope.unpinAll()));
            return unused;
        };
        if (copies.isEmpty()) return all.get();
        var _ = CompletableFuture.allOf(copies.toArray(CompletableFuture<?>[]::new))
                .whenComplete((_, _) -> PlatformThreads.execute(() -> Block.freeAll(all.get())));
        return List.of();
    }

    private record Polled(Supplier<Progress> poll, List<Integer> awaited) implements Task {
        @Override
        public Progress advance() {
            return poll.get();
        }
    }
}
