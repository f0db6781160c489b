package io.ccl4j.internal.op;

import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.util.ArrayList;
import java.util.List;

/** Checks the arguments of one rank's calls, and does the part of a call that needs no peer. */
public record Calls(Memory memory, int rank, int size) {
    /** Checks everything before it changes anything. The tensors end up held by {@code held}. */
    public Call prepare(List<Transfer> transfers, boolean batched, boolean async, Scratch held) {
        if (transfers.isEmpty() && !batched) throw new IllegalArgumentException("the list of tensors is empty");
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            checkPeer(transfer, batched);
            checkTensor(transfer.view(), !transfer.isSend(), async);
            held.hold(transfer.view().storage());
        }
        if (transfers.size() > 1) checkReceivesAreApart(transfers);
        return new Call(batched ? withoutLocalWork(transfers, held) : transfers, batched);
    }

    private void checkPeer(Transfer transfer, boolean batched) {
        if (transfer.peer() < 0 || transfer.peer() >= size) {
            throw new IllegalArgumentException(
                    "rank " + transfer.peer() + " is out of range: this group has ranks 0 to " + (size - 1));
        }
        if (transfer.peer() == rank && !batched) {
            throw new IllegalArgumentException(
                    "rank " + rank + " cannot send to or receive from itself, except in a batch()");
        }
        if (transfer.tag() < 0) throw new IllegalArgumentException("tag " + transfer.tag() + " is negative");
    }

    private void checkTensor(View view, boolean written, boolean async) {
        if (!view.memory().equals(memory)) {
            throw new IllegalArgumentException(
                    "the tensor is on " + view.memory().name() + ", but the group is on " + memory.name()
                            + "; move it with to(group.device())");
        }
        view.checkStorageOffset();
        if (written) view.checkWritable();
        if (async && view.storage().isConfined()) {
            throw new IllegalArgumentException(
                    "the tensor wraps a confined arena, but other threads carry out async() and batch() calls;"
                            + " use Arena.ofShared()");
        }
    }

    /** Strided views may interleave without touching, so only contiguous ones are known to collide. */
    private static void checkReceivesAreApart(List<Transfer> transfers) {
        List<View> targets = new ArrayList<>();
        for (Transfer transfer : transfers) {
            View view = transfer.view();
            if (transfer.isSend() || !(view.internal() || view.isDense())) continue;
            if (targets.stream().anyMatch(view::mayOverlap)) {
                throw new IllegalArgumentException("two receives of one call would write to the same memory");
            }
            targets.add(view);
        }
    }

    /** Copies aside what a batch both sends and overwrites, and carries out its messages to this rank. */
    private List<Transfer> withoutLocalWork(List<Transfer> batch, Scratch held) {
        List<Transfer> receives = batch.stream().filter(each -> !each.isSend()).toList();
        List<Transfer> remote = new ArrayList<>();
        List<Transfer> localSends = new ArrayList<>();
        for (Transfer transfer : batch) {
            View view = transfer.view();
            boolean overwritten = transfer.isSend() && receives.stream().anyMatch(to -> view.mayOverlap(to.view()));
            Transfer safe = overwritten ? transfer.with(held.copyOf(memory, view)) : transfer;
            if (safe.peer() != rank) remote.add(safe);
            else if (safe.isSend()) localSends.add(safe);
        }
        List<Transfer> localReceives =
                receives.stream().filter(each -> each.peer() == rank).toList();
        List<View> sources =
                localReceives.stream().map(each -> takeSend(localSends, each)).toList();
        if (!localSends.isEmpty()) throw unpaired(localSends.getFirst());
        for (int i = 0; i < sources.size(); i++)
            Copies.copy(localReceives.get(i).view(), sources.get(i));
        return remote;
    }

    private View takeSend(List<Transfer> sends, Transfer receive) {
        for (int i = 0; i < sends.size(); i++) {
            if (sends.get(i).tag() != receive.tag()) continue;
            View from = sends.remove(i).view();
            View to = receive.view();
            if (from.dtype() == to.dtype() && from.numel() == to.numel()) return from;
            throw new IllegalArgumentException(
                    Mismatches.ofMessage(rank, from.numel(), from.dtype(), rank, to.numel(), to.dtype())
                            .getMessage());
        }
        throw unpaired(receive);
    }

    private static IllegalArgumentException unpaired(Transfer transfer) {
        return new IllegalArgumentException(
                "the " + transfer + ", which is this rank, has no counterpart in the same batch");
    }
}
