package io.ccl4j.internal.dispatch.host;

import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.control.GroupLinks;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.dispatch.TensorListMessages;
import io.ccl4j.spi.Task;
import java.util.List;

/** A self-describing call on the host. */
final class HostTensorList extends HostOperation<TensorListCall> {
    private final TensorListMessages list;

    HostTensorList(HostDispatcher host, TensorListCall call) {
        super(host, call);
        list = new TensorListMessages(host.control, call);
    }

    @Override
    Task post() {
        GroupLinks links = host.control.links();
        return list.start(
                host.tensorLists,
                Task.done()::thenRun,
                (transfers, number) -> postStaged(
                        transfers,
                        (each, bytes) -> each.isSend()
                                ? links.send(call.peer(), Topic.TENSOR_LIST_PAYLOADS, number, 0, bytes)
                                : links.recv(call.peer(), Topic.TENSOR_LIST_PAYLOADS, number, 0, bytes)));
    }

    @Override
    protected List<LinkMessage> unmatched() {
        return list.awaitedHeader();
    }
}
