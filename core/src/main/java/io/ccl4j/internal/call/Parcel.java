package io.ccl4j.internal.call;

import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A checked self-describing call with one peer: tensors that go out, tensors that the peer's header describes, or both. */
public final class Parcel {
    /** Which way tensors go. */
    public enum Direction {
        SEND("sendTensors"),
        RECV("recvTensors"),
        EXCHANGE("exchangeTensors");

        private final String method;

        Direction(String method) {
            this.method = method;
        }

        public String method() {
            return method;
        }

        public boolean sends() {
            return this != RECV;
        }

        public boolean receives() {
            return this != SEND;
        }
    }

    private final Caller caller;
    private final Direction direction;
    private final int peer;
    private final Manifest manifest;
    private final List<Transfer> sends = new ArrayList<>();
    private final List<View> received = new ArrayList<>();

    /** Checks the tensors, and has {@code held} keep them. */
    public Parcel(Caller caller, Direction direction, List<View> tensors, int peer, boolean async, Scratch held) {
        this.caller = caller;
        this.direction = direction;
        this.peer = peer;
        caller.checkPeer(peer, 0, false);
        for (View view : tensors) caller.admit(view, false, async, held);
        manifest = Manifest.of(tensors, caller.rules().messageLimit());
        for (int i = 0; i < tensors.size(); i++) {
            sends.add(new Transfer(true, manifest.items().get(i).cargo(tensors.get(i)), peer, 0));
        }
    }

    public Direction direction() {
        return direction;
    }

    public int peer() {
        return peer;
    }

    public Subject subject() {
        return new Subject(
                direction.method,
                peer,
                0,
                sends.stream().mapToLong(each -> each.view().byteSize()).sum());
    }

    /** The description of the tensors that go out, behind the engine's own bytes. */
    public byte[] header(byte[] prefix) {
        return manifest.after(prefix);
    }

    public List<Transfer> sends() {
        return sends;
    }

    /** Makes the tensors that the peer describes, which are closed if the operation fails, and returns their receives. */
    public List<Transfer> expect(ByteBuffer header, Operation operation) {
        Manifest theirs = Manifest.read(header, peer, caller.rules().messageLimit());
        operation.held().onClose(() -> {
            if (operation.hasFailed()) received.forEach(view -> view.storage().close());
        });
        List<Transfer> receives = new ArrayList<>();
        for (Manifest.Item item : theirs.items()) {
            View view = item.allocate(caller.memory());
            received.add(view);
            operation.held().hold(view.storage());
            receives.add(new Transfer(false, item.cargo(view), peer, 0));
        }
        return receives;
    }

    /** The new tensors, once the operation has succeeded. Their storages are the caller's. */
    public List<View> received() {
        return received;
    }
}
