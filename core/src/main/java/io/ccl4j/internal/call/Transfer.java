package io.ccl4j.internal.call;

import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.tensor.View;

/** One tensor to send to a peer, or to receive from it. */
public record Transfer(boolean isSend, View view, int peer, int tag) {
    public Transfer with(View other) {
        return new Transfer(isSend, other, peer, tag);
    }

    Subject subject(long bytes) {
        return new Subject(isSend ? "send" : "recv", peer, tag, bytes);
    }
}
