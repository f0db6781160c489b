package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.View;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A self-describing call with one peer: tensors that go out, tensors that the peer's header describes, or both. */
public final class TensorListCall extends Call {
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

    private final Direction direction;

    private final TensorListHeader header;

    private final List<View> tensors;
    private final List<View> received = new ArrayList<>();

    /** Apart from the call's scratch, since the new tensors may be made while those that go out are being packed. */
    private final MemoryScope receivedPins = new MemoryScope();

    public TensorListCall(ArgumentChecks checks, CallMode mode, Direction direction, List<View> tensors, int peer) {
        super(checks, mode);
        if (!direction.sends()) checks.control().requirePeers(direction.method);
        checks.checkPeer(peer, 0, false);
        this.direction = direction;
        this.peer = peer;
        name = direction.method;
        this.tensors = new ArrayList<>(tensors);
        tensors.forEach(View::checkStorageOffset);
        header = TensorListHeader.of(tensors, checks.settings().messageLimit());
        bytes = tensors.stream().mapToLong(View::byteSize).sum();
        checkAndPin();
    }

    @Override
    void checkAndPinTensors() {
        for (View view : tensors) pin(view, false);
    }

    public Direction direction() {
        return direction;
    }

    /** The description of the tensors that go out, behind a number whose meaning is the dispatcher's. */
    public byte[] header(int prefix) {
        return header.encode(prefix);
    }

    public List<Transfer> sends() {
        return IntStream.range(0, tensors.size())
                .mapToObj(i -> new Transfer(true, header.items().get(i).payload(tensors.get(i)), peer, 0))
                .toList();
    }

    /** Allocates the tensors that the peer describes, and returns the receives that fill them. */
    public List<Transfer> allocateReceives(ByteBuffer theirHeader) {
        List<Transfer> receives = new ArrayList<>();
        for (TensorListHeader.Item item : TensorListHeader.read(
                        theirHeader, peer, checks.settings().messageLimit())
                .items()) {
            View view = item.allocate(checks.memory());
            receivedPins.pin(view.storage());
            received.add(view);
            if (item.hasGaps()) view.storage().zero();
            receives.add(new Transfer(false, item.payload(view), peer, 0));
        }
        return receives;
    }

    /** The new tensors, once the operation has succeeded. Their storages are the caller's to close. */
    public List<View> received() {
        return received;
    }

    @Override
    public List<Block> release(boolean failed) {
        tensors.clear();
        if (failed) received.forEach(view -> view.storage().close());
        return Stream.concat(super.release(failed).stream(), receivedPins.unpinAll().stream())
                .toList();
    }

    /** A header that goes out is sent at once, and cannot be taken back. */
    @Override
    public boolean isCancellable() {
        return !direction.sends();
    }
}
