package io.ccl4j.internal.call;

import io.ccl4j.internal.op.Mismatches;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.util.ArrayList;
import java.util.List;

/** Checks one rank's sends and receives, and does the part of a batch that needs no peer. */
public record PointToPointChecks(Caller caller) {
    /** Checks everything before it changes anything. The tensors end up held by {@code held}. None is copied before {@code after}. */
    public PointToPoint prepare(List<Transfer> transfers, boolean batched, boolean async, Scratch held, Mark after) {
        if (transfers.isEmpty() && !batched) throw new IllegalArgumentException("the list of tensors is empty");
        for (int i = 0; i < transfers.size(); i++) {
            Transfer transfer = transfers.get(i);
            caller.checkPeer(transfer.peer(), transfer.tag(), batched);
            caller.admit(transfer.view(), !transfer.isSend(), async, held);
        }
        if (transfers.size() > 1) {
            Caller.checkApart(transfers.stream()
                    .filter(each -> !each.isSend())
                    .map(Transfer::view)
                    .toList());
        }
        return new PointToPoint(batched ? withoutLocalWork(transfers, held, after) : transfers, batched);
    }

    /** Copies aside what a batch both sends and overwrites, and carries out its messages to this rank. */
    private List<Transfer> withoutLocalWork(List<Transfer> batch, Scratch held, Mark after) {
        List<Transfer> receives = batch.stream().filter(each -> !each.isSend()).toList();
        List<Transfer> remote = new ArrayList<>();
        List<Transfer> localSends = new ArrayList<>();
        for (Transfer transfer : batch) {
            View view = transfer.view();
            boolean overwritten = transfer.isSend() && receives.stream().anyMatch(to -> view.mayOverlap(to.view()));
            if (overwritten || transfer.peer() == caller.rank())
                after.await(caller.rules().timeout());
            Transfer safe = overwritten ? transfer.with(held.copyOf(caller.memory(), view)) : transfer;
            if (safe.peer() != caller.rank()) remote.add(safe);
            else if (safe.isSend()) localSends.add(safe);
        }
        List<Transfer> localReceives =
                receives.stream().filter(each -> each.peer() == caller.rank()).toList();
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
            throw new IllegalArgumentException(Mismatches.ofMessage(
                            caller.rank(), from.numel(), from.dtype(), caller.rank(), to.numel(), to.dtype())
                    .getMessage());
        }
        throw unpaired(receive);
    }

    private static IllegalArgumentException unpaired(Transfer transfer) {
        return new IllegalArgumentException(
                "the " + transfer.subject(0) + ", which is this rank, has no counterpart in the same batch");
    }
}
