package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.dispatch.OffThread;
import io.ccl4j.internal.dispatch.TensorListMessages;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A self-describing call on an accelerator. Its header travels on the host, and its tensors are a batch. */
final class TensorListTransfers extends TransferOperation<TensorListCall> {
    private final TensorListMessages list;
    private final PeerMessages tensors = new PeerMessages(this, true, false);

    /** Ends when the headers have crossed and all the tensors are announced. It is null from then on. */
    private @Nullable Task announcing;

    /** The allocation may block, so another thread makes it. */
    private CompletableFuture<?> allocation = CompletableFuture.completedFuture(null);

    TensorListTransfers(DeviceDispatcher dispatcher, TensorListCall call) {
        super(dispatcher, call);
        list = new TensorListMessages(dispatcher.control, call);
    }

    @Override
    protected void start() {
        beginTransfers();
        pending.add(tensors);
        tensors.setExpectsMore(true);
        announcing = list.start(dispatcher.tensorLists, this::allocate, this::announce);
    }

    private Task allocate(Runnable receives) {
        allocation = PlatformThreads.submit(receives);
        return new OffThread(allocation);
    }

    private Task announce(List<Transfer> transfers, int number) {
        for (Transfer transfer : transfers) tensors.announce(transfer, Topic.TENSOR_LIST_PAYLOADS, number);
        return Task.done();
    }

    @Override
    Progress negotiate() {
        if (announcing != null && announcing.advance() == Progress.DONE) {
            announcing = null;
            tensors.setExpectsMore(false);
        }
        return advancePending(false);
    }

    @Override
    protected List<LinkMessage> unmatched() {
        if (announcing != null) return list.awaitedHeader();
        return call.direction().receives() ? List.of() : super.unmatched();
    }

    @Override
    protected List<Integer> awaited() {
        return List.of(call.peer());
    }

    /** An allocation that is still running adds tensors to the call, so the release has to follow it. */
    @Override
    List<Block> releaseCall(boolean failed) {
        if (allocation.isDone()) return call.release(failed);
        var _ = allocation.whenComplete((_, _) -> PlatformThreads.execute(() -> Block.freeAll(call.release(true))));
        return List.of();
    }
}
