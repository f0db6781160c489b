package io.ccl4j.internal.call;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.control.Mismatches;
import io.ccl4j.internal.control.TensorSignature;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.Overlap;
import io.ccl4j.internal.tensor.StreamEvent;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.internal.util.Wait;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The part of a batch that needs no peer: its messages to this rank, and saving what it both sends and overwrites. */
record LocalTransfers(TransferCall batch) {
    /**
     * Changes no tensor of the user's unless every message to this rank has its receive. Returns the other transfers.
     */
    List<Transfer> carryOut(List<View> outputs) {
        Predicate<View> isOverwritten = Overlap.mayOverlapAny(outputs);
        List<Transfer> remote = new ArrayList<>();
        List<Transfer> receives = new ArrayList<>();
        Map<Integer, Queue<View>> sendsByTag = new LinkedHashMap<>();
        for (Transfer transfer : batch.transfers()) {
            View view = transfer.view();
            boolean isLocal = transfer.peer() == rank();
            boolean mustSave = transfer.isSend() && isOverwritten.test(view);
            if (isLocal || mustSave) awaitEngine();
            if (mustSave) view = batch.memory().copyOf(view.memory(), view);
            if (!isLocal) remote.add(new Transfer(transfer.isSend(), view, transfer.peer(), transfer.tag()));
            else if (transfer.isSend())
                sendsByTag
                        .computeIfAbsent(transfer.tag(), _ -> new ArrayDeque<>())
                        .add(view);
            else receives.add(transfer);
        }
        List<View> sources =
                receives.stream().map(receive -> takeSend(sendsByTag, receive)).toList();
        sendsByTag.forEach((tag, left) -> {
            if (!left.isEmpty()) throw unpaired("send to", tag);
        });
        for (int i = 0; i < sources.size(); i++) Copies.copy(receives.get(i).view(), sources.get(i));
        return remote;
    }

    private View takeSend(Map<Integer, Queue<View>> sendsByTag, Transfer receive) {
        Queue<View> sends = sendsByTag.get(receive.tag());
        View from = sends == null ? null : sends.poll();
        if (from == null) throw unpaired("recv from", receive.tag());
        View to = receive.view();
        if (batch.signatureOf(from) == batch.signatureOf(to) && from.numel() == to.numel()) return from;
        String sent = TensorSignature.describe(batch.signatureOf(from), from.byteSize());
        String wanted = TensorSignature.describe(batch.signatureOf(to), to.byteSize());
        throw refusal(Mismatches.ofMessage(rank(), sent, rank(), wanted).getMessage());
    }

    /** The copies here are the host's, so the host must wait for the engine's stream. */
    private void awaitEngine() {
        if (batch.after().equals(StreamEvent.COMPLETED)) return;
        Wait.Condition produced = Wait.isTrue(() -> {
            if (batch.checks.control().hasLeft()) throw new CclException("the group has failed or closed");
            return PlatformThreads.call(batch.after()::isComplete);
        });
        switch (Wait.until(produced, batch.checks.clock(), batch.timeout().toNanos())) {
            case DONE -> {}
            case INTERRUPTED ->
                throw new CclException("the wait for the engine's stream was interrupted", new InterruptedException());
            case TIMED_OUT ->
                throw new CclTimeoutException(
                        "the engine's stream is still busy after " + ErrorText.duration(batch.timeout()), List.of());
        }
    }

    private IllegalArgumentException unpaired(String direction, int tag) {
        return refusal("the " + direction + " rank " + rank() + (tag == 0 ? "" : " with tag " + tag)
                + ", which is this rank, has no counterpart in the same batch");
    }

    private IllegalArgumentException refusal(@Nullable String message) {
        return new IllegalArgumentException(message + batch.checks.members().inWorld(List.of()));
    }

    private int rank() {
        return batch.checks.members().rank();
    }
}
