package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.View;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One tensor to send to a peer, or to receive from it. Only a {@link TransferCall} that is used again changes one. */
public final class Transfer {
    private boolean isSend;
    private @Nullable View view;
    private int peer;
    private int tag;

    public Transfer(boolean isSend, @Nullable View view, int peer, int tag) {
        set(isSend, view, peer, tag);
    }

    void set(boolean sends, @Nullable View tensor, int newPeer, int newTag) {
        isSend = sends;
        view = tensor;
        peer = newPeer;
        tag = newTag;
    }

    /** Lets the tensor become unreachable. */
    void dropView() {
        view = null;
    }

    public boolean isSend() {
        return isSend;
    }

    public View view() {
        return Objects.requireNonNull(view);
    }

    public int peer() {
        return peer;
    }

    public int tag() {
        return tag;
    }
}
