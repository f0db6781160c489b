package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.HcclSendRecvItem;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Owns an HcclComm until {@link #destroy()}. */
record HcclCommunicator(long comm) implements Communicator {
    @Override
    public void send(Message message, Launch launch) {
        Hccl.send(
                message.address(),
                message.count(),
                HcclTypes.of(message.type()),
                message.peer(),
                comm,
                launch.stream());
    }

    @Override
    public void recv(Message message, Launch launch) {
        Hccl.recv(
                message.address(),
                message.count(),
                HcclTypes.of(message.type()),
                message.peer(),
                comm,
                launch.stream());
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        // HCCL does not say when it is done with the list, so the list lives as long as the work.
        MemorySegment items = launch.hostScratch(messages.size() * HcclSendRecvItem.sizeof());
        for (int i = 0; i < messages.size(); i++) {
            Message message = messages.get(i);
            MemorySegment item = HcclSendRecvItem.asSlice(items, i);
            HcclSendRecvItem.sendRecvType(item, message.isSend() ? hccl_h.HCCL_SEND() : hccl_h.HCCL_RECV());
            HcclSendRecvItem.buf(item, MemorySegment.ofAddress(message.address()));
            HcclSendRecvItem.count(item, message.count());
            HcclSendRecvItem.dataType(item, HcclTypes.of(message.type()));
            HcclSendRecvItem.remoteRank(item, message.peer());
        }
        Hccl.batchSendRecv(items, messages.size(), comm, launch.stream());
    }

    @Override
    public void destroy() {
        Hccl.commDestroy(comm);
    }
}
