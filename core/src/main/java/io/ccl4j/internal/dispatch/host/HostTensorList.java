package io.ccl4j.internal.dispatch.host;

import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.GroupLinks;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A self-describing call on the host. Its header takes its turn among the tensors with tag 0, so that a plain call
 * which meets it finds out. The header's number is the tag of its tensors, so several lists can be under way at once.
 */
final class HostTensorList extends HostOperation<TensorListCall> {
    HostTensorList(HostDispatcher host, TensorListCall call) {
        super(host, call);
    }

    @Override
    Task post() {
        GroupLinks links = host.control.links();
        int peer = call.peer();
        List<Task> messages = new ArrayList<>();
        if (call.direction().sends()) {
            int number = host.tensorLists.incrementAndGet();
            messages.add(host.control.sendHeader(peer, Topic.TENSORS, call.header(number)));
            messages.add(postStaged(
                    call.sends(), (_, bytes) -> links.send(peer, Topic.TENSOR_LIST_PAYLOADS, number, 0, bytes)));
        }
        if (call.direction().receives()) {
            ControlPlane.Incoming arrival = host.control.recvHeader(peer, Topic.TENSORS);
            if (!call.direction().sends()) setPosted(List.of(arrival));
            messages.add(arrival.then(() -> {
                ByteBuffer header = ByteBuffer.wrap(arrival.bytes());
                int number = header.getInt();
                return postStaged(
                        call.allocateReceives(header),
                        (_, bytes) -> links.recv(peer, Topic.TENSOR_LIST_PAYLOADS, number, 0, bytes));
            }));
        }
        return Task.all(messages);
    }
}
