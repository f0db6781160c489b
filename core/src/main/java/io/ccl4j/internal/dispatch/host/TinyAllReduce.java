package io.ccl4j.internal.dispatch.host;

import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An all-reduce whose values travel inside the fingerprint check, after which each rank folds them. Such a call costs
 * what its messages cost, and the check sends those anyway. A group has one of these, and starts it again for each
 * call.
 */
final class TinyAllReduce implements Task {
    private final LinkControlPlane control;

    /** Where the check leaves each rank's values, by the size of the tensor. */
    private final List<@Nullable List<MemorySegment>> partsBySize = new ArrayList<>();

    private Task check = Task.done();
    private @Nullable CollectiveCall call;
    private @Nullable View dense;

    TinyAllReduce(LinkControlPlane control) {
        this.control = control;
    }

    boolean takes(CollectiveCall collective) {
        return collective.kind() == Kind.ALL_REDUCE
                && collective.isChecked()
                && collective.in().tensors().size() == 1
                && control.canGather(collective.bytes());
    }

    Task start(CollectiveCall allReduce) {
        View tensor = allReduce.in().first();
        View values = tensor.isDense() ? tensor : allReduce.memory().copyOf(tensor.memory(), tensor);
        check = control.compareAndGather(allReduce, values.sharedSegment());
        call = allReduce;
        dense = values;
        return this;
    }

    @Override
    public Progress advance() {
        Progress progress = check.advance();
        if (progress == Progress.DONE) fold(Objects.requireNonNull(call), Objects.requireNonNull(dense));
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return check.awaited();
    }

    private void fold(CollectiveCall allReduce, View values) {
        Reducers.of(allReduce.type(), allReduce.op()).fold(values.sharedSegment(), parts((int) allReduce.bytes()));
        View tensor = allReduce.in().first();
        if (!tensor.isDense()) Copies.copy(tensor, values);
        call = null;
        dense = null;
    }

    private List<MemorySegment> parts(int bytes) {
        while (partsBySize.size() <= bytes) partsBySize.add(null);
        List<MemorySegment> parts = partsBySize.get(bytes);
        if (parts == null) {
            parts = control.gatheredParts(bytes);
            partsBySize.set(bytes, parts);
        }
        return parts;
    }
}
