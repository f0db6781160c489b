package io.ccl4j.internal.dispatch.host;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** An operation on the host: it posts its messages, a collective once its turn has come, and then polls them. */
abstract class HostOperation<C extends Call> extends Operation<C> {
    final HostDispatcher host;

    private @Nullable Task messages;

    /** The tasks of the single messages of a send or a receive, if {@link #messages} is not just one. */
    private List<Task> posted = List.of();

    HostOperation(HostDispatcher host, C call) {
        super(host.tracker, call);
        this.host = host;
    }

    /** Starts the messages. The task's success is the operation's. */
    abstract Task post();

    @Override
    protected final void start() {
        if (!call.isCollective() || host.sequencer.tryBegin(this, sequence())) messages = post();
    }

    @Override
    protected final Progress advance() {
        if (messages == null) start();
        return messages == null ? host.sequencer.helpRunning() : messages.advance();
    }

    @Override
    protected final List<Integer> awaited() {
        return messages == null ? List.of() : messages.awaited();
    }

    @Override
    protected final List<Block> release(boolean failed) {
        if (failed) host.mappedReduction.close();
        if (call.isCollective()) host.sequencer.end(sequence(), failed);
        else if (messages != null && !failed) host.control.links().recycle(messages);
        messages = null;
        if (!posted.isEmpty()) posted = List.of();
        return super.release(failed);
    }

    /** A backend's own tasks have to be polled, so this is empty unless all are messages on the links. */
    @Override
    protected List<LinkMessage> unmatched() {
        List<Task> tasks = messages instanceof LinkMessage ? List.of(messages) : posted;
        boolean allOnLinks = tasks.stream().allMatch(task -> task instanceof LinkMessage || task.equals(Task.done()));
        if (call.isCollective() || !allOnLinks) return List.of();
        return tasks.stream()
                .filter(LinkMessage.class::isInstance)
                .map(LinkMessage.class::cast)
                .filter(LinkMessage::hasNotSucceeded)
                .toList();
    }

    @Override
    protected final boolean hasBegun() {
        return unmatched().size() < posted.size();
    }

    final List<Task> posted() {
        return posted;
    }

    /** Packs the tensors that are not dense, posts a message for each tensor, and unpacks those that have arrived. */
    final Task postStaged(List<Transfer> transfers, BiFunction<Transfer, MemorySegment, Task> post) {
        var staging = new Staging(call.memory());
        List<View> dense = transfers.stream().map(staging::stage).toList();
        staging.pack(Copies::copy);
        List<Task> all = new ArrayList<>();
        for (int i = 0; i < dense.size(); i++)
            all.add(post.apply(transfers.get(i), dense.get(i).sharedSegment()));
        if (call instanceof TransferCall) posted = all;
        return Task.all(all).thenRun(() -> staging.unpack(Copies::copy));
    }
}
