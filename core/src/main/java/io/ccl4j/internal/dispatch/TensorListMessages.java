package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The messages of a self-describing call. Its header takes its turn among the tensors with tag 0, so that a plain call
 * which meets it finds out. The header's number is the tag of its tensors, so several lists can be under way at once.
 */
public final class TensorListMessages {
    private final ControlPlane control;
    private final TensorListCall call;
    private ControlPlane.@Nullable Incoming header;

    public TensorListMessages(ControlPlane control, TensorListCall call) {
        this.control = control;
        this.call = call;
    }

    /**
     * Starts the header and the tensors.
     *
     * @param numbers numbers this rank's lists
     * @param allocate runs the allocation of the tensors that are received
     * @param post starts to move the tensors that go one way, given their list's number
     */
    public Task start(
            AtomicInteger numbers, Function<Runnable, Task> allocate, BiFunction<List<Transfer>, Integer, Task> post) {
        List<Task> messages = new ArrayList<>();
        if (call.direction().sends()) {
            int number = numbers.updateAndGet(last -> last % Integer.MAX_VALUE + 1);
            messages.add(control.sendHeader(call.peer(), Topic.TENSORS, call.header(number)));
            messages.add(post.apply(call.sends(), number));
        }
        if (call.direction().receives()) {
            ControlPlane.Incoming arrival = control.recvHeader(call.peer(), Topic.TENSORS);
            header = arrival;
            messages.add(arrival.then(() -> {
                header = null;
                ByteBuffer bytes = ByteBuffer.wrap(arrival.bytes());
                int number = bytes.getInt();
                List<Transfer> receives = new ArrayList<>();
                return allocate.apply(() -> receives.addAll(call.allocateReceives(bytes)))
                        .then(() -> post.apply(receives, number));
            }));
        }
        return Task.all(messages);
    }

    /** The receive of the peer's header, if that is all that the call is waiting for. */
    public List<LinkMessage> awaitedHeader() {
        return header instanceof LinkMessage message && !call.direction().sends() ? List.of(message) : List.of();
    }
}
