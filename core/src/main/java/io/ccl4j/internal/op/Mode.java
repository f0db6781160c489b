package io.ccl4j.internal.op;

import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Scratch;

/**
 * How a call is made.
 *
 * @param async whether it returns before its operation is done
 * @param ordered whether the operation follows the work that is on an engine's {@code stream}
 */
public record Mode(boolean async, boolean ordered, long stream) {
    public static final Mode BLOCKING = new Mode(false, false, 0);
    public static final Mode ASYNC = new Mode(true, false, 0);

    public static Mode after(long stream) {
        return new Mode(true, true, stream);
    }

    /** Marks the work that the operation follows, for as long as {@code held} is open. */
    public Mark mark(Memory memory, Scratch held) {
        if (!ordered) return Mark.PASSED;
        Mark mark = memory.mark(stream);
        held.onClose(mark::close);
        return mark;
    }
}
