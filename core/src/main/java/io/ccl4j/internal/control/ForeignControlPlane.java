package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Envelope;
import io.ccl4j.internal.protocol.DeviceGroup;
import io.ccl4j.internal.protocol.ForeignGroup;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The control plane of a group whose other ranks are not ccl4j's. They compare no calls and take no messages but tensors,
 * so whatever needs those is refused.
 */
public final class ForeignControlPlane extends UncheckedControlPlane {

    private final ForeignGroup peers;
    private final String protocol;

    public ForeignControlPlane(Members members, ForeignGroup peers, String protocol) {
        super(members);
        this.peers = peers;
        this.protocol = protocol;
    }

    public ForeignGroup peers() {
        return peers;
    }

    /** Says that the other ranks have no counterpart of an operation. The group stays usable. */
    public CclException refusal(String operation) {
        return new CclException(operation + " is not supported with " + Protocol.SETTING + "=" + protocol
                + ", since the Python ranks have no counterpart of it");
    }

    @Override
    public Task send(int to, Topic topic, int tag, byte[] message) {
        throw refusal("a message that is no tensor");
    }

    @Override
    public Incoming recv(int from, Topic topic, int tag) {
        throw refusal("a message that is no tensor");
    }

    @Override
    public Task sendId(int peer, byte[] id) {
        return ((DeviceGroup) peers).publishId(peer, id);
    }

    @Override
    public Task recvId(int peer, Consumer<byte[]> action) {
        return ((DeviceGroup) peers).fetchId(peer, action);
    }

    /** The type of a message does not travel, so it counts as bytes. */
    @Override
    public Optional<Envelope> probe() {
        return onHost("probe").probe().map(send -> new Envelope(send.source(), send.tag(), DType.UINT8, send.bytes()));
    }

    @Override
    public void requireAnyPresent() {
        if (peers instanceof HostGroup host) host.requireAnyPresent();
    }

    @Override
    public void requireRecvAny() {
        var _ = onHost("recvAny");
    }

    private HostGroup onHost(String operation) {
        if (peers instanceof HostGroup host) return host;
        throw refusal(operation + " on a device");
    }

    @Override
    public void requirePeers(String operation) {
        throw refusal(operation);
    }

    @Override
    public int[] findSurvivors(Duration timeout) {
        throw refusal("shrink");
    }

    @Override
    public void leave(CclException cause) {
        super.leave(cause);
        peers.leave(cause);
    }
}
