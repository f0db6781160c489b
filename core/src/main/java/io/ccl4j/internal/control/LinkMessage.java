package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task.Progress;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.Request;
import java.util.List;
import java.util.concurrent.CancellationException;

/** One message on a link, as a task that fails with the API's exceptions. */
public final class LinkMessage extends Request implements ControlPlane.Incoming {
    private final GroupLinks links;

    // What a receive of a tensor expects, for the message of a mismatch.
    private boolean wantsTensor;

    private long wantedBytes;

    LinkMessage(GroupLinks links) {
        this.links = links;
    }

    void expecting(boolean tensor, long bytes) {
        wantsTensor = tensor;
        wantedBytes = bytes;
    }

    boolean isOn(GroupLinks group) {
        return links.equals(group);
    }

    @Override
    public Progress advance() {
        boolean moved = poll();
        if (!isDone()) return moved ? Progress.MOVED : Progress.IDLE;
        Failure failure = failure();
        if (failure instanceof Failure.Cancelled) throw new CancellationException();
        if (failure != null) throw explain(failure);
        return Progress.DONE;
    }

    @Override
    public List<Integer> awaited() {
        return peer() < 0 ? links.members.others() : List.of(peer());
    }

    public boolean hasNotSucceeded() {
        return !isDone() || failure() != null;
    }

    /** The tag within its topic. Once a receive with any tag has succeeded, this is the sender's. */
    public int userTag() {
        return (int) tag();
    }

    /**
     * Cancels all of these messages, which go one way with one peer, or none. Returns false until that is decided. One
     * that is cancelled throws a {@link CancellationException}.
     */
    public static boolean tryCancel(List<LinkMessage> messages) {
        return messages.getFirst().links.linkGroup.cancel(messages);
    }

    /** Has {@code waker} run when any of these messages is done. Returns false if one is done already. */
    public static boolean whenAnyIsDone(List<LinkMessage> messages, Runnable waker) {
        return messages.stream().allMatch(message -> message.whenDone(waker));
    }

    private CclException explain(Failure failure) {
        if (failure instanceof Failure.Mismatch(long sentBytes, long sentSignature)) {
            if (sentSignature == Topic.HEADER_SIGNATURE) return Mismatches.ofTensorList(peer(), links.rank());
            if (signature() == Topic.HEADER_SIGNATURE) return Mismatches.ofTensorList(links.rank(), peer());
            if (wantsTensor) {
                String sent = TensorSignature.describe(sentSignature, sentBytes);
                return Mismatches.ofMessage(
                        peer(), sent, links.rank(), TensorSignature.describe(signature(), wantedBytes));
            }
        }
        return links.explain(failure, peer());
    }
}
