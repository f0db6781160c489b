package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.dispatch.DeadlockCheck;
import io.ccl4j.internal.dispatch.TensorListMessages;
import io.ccl4j.spi.Task;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An operation of a mixed group that waits for its partners: sends, receives, or a tensor list. */
abstract class MixedTransfers<C extends Call> extends MixedOperation<C> {
    private final DeadlockCheck deadlock;

    /** All that the call is waiting for, if that is just one set of messages. */
    @Nullable
    MixedMessages messages;

    private MixedTransfers(MixedDispatcher dispatcher, C call) {
        super(dispatcher, call);
        deadlock = new DeadlockCheck(dispatcher.tracker, call);
    }

    static MixedTransfers<TransferCall> of(MixedDispatcher dispatcher, TransferCall call) {
        return new MixedTransfers<>(dispatcher, call) {
            @Override
            Task post(Steps steps) {
                messages = new MixedMessages(dispatcher, call, steps, call.transfers(), 0);
                return messages;
            }
        };
    }

    static MixedTransfers<TensorListCall> of(MixedDispatcher dispatcher, TensorListCall call) {
        return new MixedTransfers<>(dispatcher, call) {
            private final TensorListMessages list = new TensorListMessages(dispatcher.control, call);

            @Override
            Task post(Steps steps) {
                return list.start(dispatcher.tensorLists, steps::run, (transfers, number) -> {
                    var tensors = new MixedMessages(dispatcher, call, steps, transfers, number);
                    if (call.direction() != TensorListCall.Direction.EXCHANGE) messages = tensors;
                    return tensors;
                });
            }

            @Override
            protected List<LinkMessage> unmatched() {
                return messages == null ? list.awaitedHeader() : super.unmatched();
            }

            @Override
            protected boolean hasBegun() {
                return messages != null;
            }
        };
    }

    @Override
    protected final void start() {
        deadlock.reset();
        super.start();
    }

    @Override
    protected List<LinkMessage> unmatched() {
        return messages == null ? List.of() : messages.unmatched();
    }

    @Override
    protected boolean hasBegun() {
        return messages != null && messages.hasMatched();
    }

    @Override
    protected final boolean maySleep() {
        return !deadlock.applies();
    }

    @Override
    protected final void checkPeersAlive() {
        deadlock.poll(this::unmatched);
    }
}
