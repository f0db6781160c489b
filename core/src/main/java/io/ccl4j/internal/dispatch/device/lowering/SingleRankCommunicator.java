package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.ReduceOp;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.util.List;

/** The communicator of a group of one, where every collective is a copy. It spares the vendor's large buffers. */
public record SingleRankCommunicator(StreamWork work) implements Communicator {
    @Override
    public void send(Message message, Launch launch) {
        throw noPeer();
    }

    @Override
    public void recv(Message message, Launch launch) {
        throw noPeer();
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        throw noPeer();
    }

    @Override
    public void broadcast(Buffer buffer, int root, Launch launch) {}

    @Override
    public void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        work.copy(out, in);
    }

    @Override
    public void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch) {
        work.copy(out, in);
    }

    @Override
    public void allGather(Buffer out, Buffer in, Launch launch) {
        work.copy(out, in);
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        work.copy(out, in);
    }

    @Override
    public void allToAll(Parts out, Parts in, Launch launch) {
        work.copy(out.buffer().slice(0, out.counts()[0]), in.buffer().slice(0, in.counts()[0]));
    }

    @Override
    public long reservedBytes() {
        return 0;
    }

    @Override
    public void abort() {}

    @Override
    public void destroy() {}

    private static IllegalStateException noPeer() {
        return new IllegalStateException("a group of one has no peer");
    }
}
