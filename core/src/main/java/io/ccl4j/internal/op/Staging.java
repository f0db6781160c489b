package io.ccl4j.internal.op;

import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Gives a backend dense tensors in place of strided and internal-format ones. */
public final class Staging {
    private record Output(View view, View dense) {}

    private final Scratch scratch;
    private final BiConsumer<View, View> copy;
    private final List<Output> outputs = new ArrayList<>();

    /** {@code copy} takes the target first. The stand-ins live as long as {@code scratch}. */
    public Staging(Scratch scratch, BiConsumer<View, View> copy) {
        this.scratch = scratch;
        this.copy = copy;
    }

    public View stage(Transfer transfer) {
        View view = transfer.view();
        if (view.isDense()) return view;
        View dense = scratch.dense(view.memory(), view);
        if (transfer.isSend()) copy.accept(dense, view);
        else outputs.add(new Output(view, dense));
        return dense;
    }

    /** Copies the results to where the caller wants them. */
    public void unpack() {
        for (int i = 0; i < outputs.size(); i++) copy.accept(outputs.get(i).view, outputs.get(i).dense);
    }
}
