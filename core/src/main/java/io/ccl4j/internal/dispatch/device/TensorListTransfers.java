package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A self-describing call on an accelerator. As on the host, its header takes its turn among the tensors with tag 0, and
 * the header's number is the tag of its tensors. Those are a batch.
 */
final class TensorListTransfers extends TransferOperation<TensorListCall> {
    private final PeerMessages tensors = new PeerMessages(this, true, false);
    private Task headerSent = Task.done();
    private ControlPlane.@Nullable Incoming header;

    /** The allocation may block, so another thread makes it. */
    private @Nullable CompletableFuture<?> allocation;

    private List<Transfer> receives = List.of();
    private int theirNumber;

    TensorListTransfers(DeviceDispatcher dispatcher, TensorListCall call) {
        super(dispatcher, call);
    }

    @Override
    protected void start() {
        beginTransfers();
        pending.add(tensors);
        if (call.direction().sends()) {
            int number = dispatcher.tensorLists.incrementAndGet();
            headerSent = dispatcher.control.sendHeader(call.peer(), Topic.TENSORS, call.header(number));
            for (Transfer send : call.sends()) tensors.announce(send, Topic.TENSOR_LIST_PAYLOADS, number);
        }
        if (call.direction().receives()) header = dispatcher.control.recvHeader(call.peer(), Topic.TENSORS);
        tensors.setExpectsMore(header != null);
    }

    @Override
    Progress negotiate() {
        if (headerSent.advance() == Progress.DONE) headerSent = Task.done();
        if (header != null && header.advance() == Progress.DONE) {
            ByteBuffer bytes = ByteBuffer.wrap(header.bytes());
            header = null;
            theirNumber = bytes.getInt();
            allocation = PlatformThreads.submit(() -> receives = call.allocateReceives(bytes));
        }
        if (allocation != null && allocation.isDone()) {
            if (allocation.isCompletedExceptionally()) throw Failures.restate("", allocation.exceptionNow());
            allocation = null;
            for (Transfer receive : receives) tensors.announce(receive, Topic.TENSOR_LIST_PAYLOADS, theirNumber);
            receives = List.of();
            tensors.setExpectsMore(false);
        }
        Progress progress = advancePending(false);
        return progress == Progress.DONE && !headerSent.equals(Task.done()) ? Progress.IDLE : progress;
    }

    @Override
    protected List<LinkMessage> unmatched() {
        if (allocation != null || !headerSent.equals(Task.done()) || hasLaunches()) return List.of();
        if (header == null) return call.direction().receives() ? List.of() : super.unmatched();
        return header instanceof LinkMessage message && !call.direction().sends() ? List.of(message) : List.of();
    }

    @Override
    protected List<Integer> awaited() {
        return List.of(call.peer());
    }

    /** An allocation that is still running adds tensors to the call, so the release has to follow it. */
    @Override
    List<Block> releaseCall(boolean failed) {
        if (allocation == null || allocation.isDone()) return call.release(failed);
        var _ = allocation.whenComplete((_, _) -> PlatformThreads.execute(() -> Block.freeAll(call.release(true))));
        return List.of();
    }
}
