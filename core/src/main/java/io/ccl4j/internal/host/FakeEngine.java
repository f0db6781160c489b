package io.ccl4j.internal.host;

import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.PointToPoint;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Runs calls without peers. What would come from one is this rank's own input where that fits, and otherwise nothing. */
public record FakeEngine(int rank) implements Engine {
    private static final Execution DONE = Execution.of(Task.done());

    @Override
    public Map<String, String> sharedSettings() {
        return Map.of();
    }

    @Override
    public Execution start(PointToPoint call, Operation operation) {
        return DONE;
    }

    @Override
    public Execution start(Parcel call, Operation operation) {
        if (call.direction().receives()) {
            List<Transfer> echo = call.expect(ByteBuffer.wrap(call.header(new byte[0])), operation);
            for (int i = 0; i < echo.size(); i++)
                Copies.copy(echo.get(i).view(), call.sends().get(i).view());
        }
        return DONE;
    }

    @Override
    public Execution start(Collective call, Operation operation) {
        if (call.isInPlace()) return DONE;
        Scratch scratch = operation.held();
        List<View> ins = call.in().tensors().stream()
                .map(view -> scratch.copyOf(view.memory(), view))
                .toList();
        List<View> outs = call.out().tensors().stream()
                .map(view -> scratch.copyOf(view.memory(), view))
                .toList();
        List<MemorySegment> in = HostEngine.parts(call.in(), ins);
        List<MemorySegment> out = HostEngine.parts(call.out(), outs);
        for (int part = 0; part < out.size(); part++) {
            MemorySegment source = in.get(in.size() == 1 ? 0 : call.kind() == Collective.Kind.ALL_TO_ALL ? part : rank);
            MemorySegment.copy(
                    source,
                    0,
                    out.get(part),
                    0,
                    Math.min(source.byteSize(), out.get(part).byteSize()));
        }
        for (int i = 0; i < outs.size(); i++) Copies.copy(call.out().tensors().get(i), outs.get(i));
        return DONE;
    }

    @Override
    public Execution meet(Supplier<Task> messages, Operation operation) {
        return DONE;
    }

    @Override
    public long reservedBytes() {
        return 0;
    }

    @Override
    public void close() {}
}
