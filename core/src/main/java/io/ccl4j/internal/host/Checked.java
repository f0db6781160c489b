package io.ccl4j.internal.host;

import io.ccl4j.MismatchException;
import io.ccl4j.spi.Task;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A collective's data beside its check. When the data meets a mismatch, the check gets to say what it is. */
final class Checked implements Task {
    private final Task check;
    private final Task data;
    private boolean agreed;
    private boolean arrived;
    private @Nullable MismatchException mismatch;

    Checked(Task check, Task data) {
        this.check = check;
        this.data = data;
    }

    @Override
    public Progress advance() {
        Progress checking = agreed ? Progress.IDLE : check.advance();
        agreed |= checking == Progress.DONE;
        Progress moving = Progress.IDLE;
        try {
            if (!arrived && mismatch == null) moving = data.advance();
        } catch (MismatchException e) {
            mismatch = e;
        }
        arrived |= moving == Progress.DONE;
        if (agreed && mismatch != null) throw mismatch;
        if (agreed && arrived) return Progress.DONE;
        return checking == Progress.IDLE && moving == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
    }

    @Override
    public List<Integer> awaited() {
        return (agreed ? data : check).awaited();
    }
}
