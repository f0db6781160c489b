package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Matching;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Sends and receives in a mixed group. All are matched on the host first, so that tags, receives from any rank and
 * cancels mean the same whatever the route. A matched message then goes through the island's vendor, or over the bridge.
 */
final class MixedMessages implements Task {
    private record Announced(Transfer transfer, LinkMessage message) {}

    private record Staged(Staging staging, View dense) {}

    private record Lane(int peer, boolean isSend) {}

    private final MixedDispatcher dispatcher;
    private final Matching matching;
    private final Steps steps;
    private final Bridge bridge;
    private final List<Announced> unmatched = new ArrayList<>();
    private final List<Task> inIsland = new ArrayList<>();
    private final Map<Lane, MessageWindow> crossing = new HashMap<>();
    private boolean hasMatched;

    /** With {@code listNumber} above 0, these are the tensors of that tensor list. */
    MixedMessages(MixedDispatcher dispatcher, Call call, Steps steps, List<Transfer> transfers, int listNumber) {
        this.dispatcher = dispatcher;
        this.steps = steps;
        matching = dispatcher.control.matching();
        bridge = new Bridge(dispatcher.control.links(), steps, Topic.BRIDGED_MESSAGES);
        Topic topic = listNumber > 0 ? Topic.TENSOR_LIST_PAYLOADS : Topic.TENSORS;
        for (Transfer each : transfers) {
            int tag = listNumber > 0 ? listNumber : each.tag();
            View view = each.view();
            unmatched.add(new Announced(
                    each,
                    matching.announce(
                            matching.newMessage(),
                            each.isSend(),
                            each.peer(),
                            topic,
                            tag,
                            call.signatureOf(view),
                            view.byteSize())));
        }
    }

    @Override
    public Progress advance() {
        List<Transfer> throughVendor = new ArrayList<>();
        boolean moved =
                unmatched.removeIf(each -> each.message.advance() == Progress.DONE && route(each, throughVendor));
        if (!throughVendor.isEmpty()) inIsland.add(steps.afterEngine().then(() -> steps.inIsland(throughVendor)));
        moved |= MessageWindow.advanceEach(inIsland);
        moved |= MessageWindow.advanceEach(crossing.values());
        return unmatched.isEmpty() && !isMoving() ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    private boolean route(Announced matched, List<Transfer> throughVendor) {
        Transfer transfer = matched.transfer;
        if (transfer.isFromAny()) transfer.resolve(matched.message.peer(), matched.message.userTag());
        long id = matching.idOf(matched.message, transfer.isSend());
        hasMatched = true;
        if (dispatcher.isOnDevice() && dispatcher.islands.isOwn(transfer.peer())) {
            return throughVendor.add(
                    new Transfer(transfer.isSend(), transfer.view(), transfer.peer(), (int) id & Integer.MAX_VALUE));
        }
        crossing.computeIfAbsent(new Lane(transfer.peer(), transfer.isSend()), _ -> new MessageWindow())
                .add(id, () -> steps.afterEngine().then(() -> overBridge(transfer, id)));
        return true;
    }

    private Task overBridge(Transfer transfer, long id) {
        if (transfer.view().isDense()) return move(transfer, transfer.view(), id);
        return steps.withScratch(
                scratch -> {
                    var staging = new Staging(scratch);
                    View dense = staging.stage(transfer);
                    staging.pack(Copies::copy);
                    return new Staged(staging, dense);
                },
                staged -> move(transfer, staged.dense, id)
                        .then(() -> steps.run(() -> staged.staging.unpack(Copies::copy))));
    }

    private Task move(Transfer transfer, View dense, long id) {
        return transfer.isSend()
                ? bridge.send(dense, List.of(transfer.peer()), id)
                : bridge.recv(dense, transfer.peer(), id);
    }

    private boolean isMoving() {
        return !inIsland.isEmpty() || !crossing.isEmpty();
    }

    boolean hasMatched() {
        return hasMatched;
    }

    /** The messages that have not met their partners, if no other is under way. */
    List<LinkMessage> unmatched() {
        return isMoving()
                ? List.of()
                : unmatched.stream().map(Announced::message).toList();
    }

    @Override
    public List<Integer> awaited() {
        return Task.all(Stream.of(unmatched.stream().map(Announced::message).toList(), inIsland, crossing.values())
                        .<Task>flatMap(Collection::stream)
                        .toList())
                .awaited();
    }
}
