package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.View;

/** One tensor to send to a peer, or to receive from it. */
public record Transfer(boolean isSend, View view, int peer, int tag) {
    public Transfer with(View other) {
        return new Transfer(isSend, other, peer, tag);
    }

    @Override
    public String toString() {
        return (isSend ? "send to rank " : "recv from rank ") + peer + (tag == 0 ? "" : " with tag " + tag);
    }
}
