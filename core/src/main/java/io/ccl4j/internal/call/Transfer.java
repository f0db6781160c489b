package io.ccl4j.internal.call;

import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.tensor.View;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One tensor to send to a peer, or to receive from it. Only a {@link TransferCall} that is used again changes one. */
public final class Transfer {
    private boolean isSend;
    private @Nullable View view;
    private int peer;
    private int tag;
    private boolean isFromAny;

    public Transfer(boolean isSend, @Nullable View view, int peer, int tag) {
        set(isSend, view, peer, tag);
    }

    void set(boolean sends, @Nullable View tensor, int newPeer, int newTag) {
        isSend = sends;
        view = tensor;
        peer = newPeer;
        tag = newTag;
        isFromAny = false;
    }

    /** Makes it a receive from any rank. Its tag may be {@link ControlPlane#ANY} too. */
    void setFromAny(View tensor, int newTag) {
        set(false, tensor, ControlPlane.ANY, newTag);
        isFromAny = true;
    }

    /** Records whose message a receive from any rank has taken. */
    public void resolve(int source, int sentTag) {
        peer = source;
        tag = sentTag;
    }

    public boolean isFromAny() {
        return isFromAny;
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
