package io.ccl4j.internal.group;

import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/** Blocking operations on byte arrays whose lengths only their senders know. Suppliers are asked on the root alone. */
public record ObjectCollectives(Group group) {
    private static final byte[] NOTHING = {};

    /** The values go round a ring, so that a rank needs no more than a link to each neighbour. */
    public List<byte[]> allGather(String operation, byte[] own) {
        List<byte[]> all = filledWith(own);
        collective(
                operation,
                Map.of(),
                () -> Task.pipeline(
                        size() - 1,
                        1,
                        step -> Task.all(List.of(
                                send(before(-1), all.get(before(step))),
                                receiveInto(all, before(step + 1), before(1))))));
        return all;
    }

    /** The value goes down a binomial tree, so that no rank needs more than log n links. */
    public byte[] broadcast(Supplier<byte[]> value, int root) {
        boolean isRoot = group.checks().isRoot(root);
        if (!isRoot) control().requirePeers("broadcast of objects from another root");
        List<byte[]> own = new ArrayList<>(List.of(isRoot ? value.get() : NOTHING));
        int position = Math.floorMod(rank() - root, size());
        int lowestBit = isRoot ? 2 * Integer.highestOneBit(size()) : Integer.lowestOneBit(position);
        Supplier<Task> toChildren = () -> {
            List<Task> sends = new ArrayList<>();
            for (int bit = lowestBit / 2; bit > 0; bit /= 2) {
                if (position + bit < size()) sends.add(send(before(-bit), own.getFirst()));
            }
            return Task.all(sends);
        };
        collective(
                "broadcast of objects",
                rootTerm(root),
                isRoot
                        ? toChildren
                        : () -> receiveInto(own, 0, before(lowestBit)).then(toChildren));
        return own.getFirst();
    }

    public byte[] scatter(Supplier<List<byte[]>> values, int root) {
        return scatter("scatter of objects", values, root);
    }

    public List<byte[]> gather(byte[] own, int root) {
        boolean isRoot = group.checks().isRoot(root);
        List<byte[]> all = filledWith(own);
        collective(
                "gather of objects",
                rootTerm(root),
                () -> isRoot ? withOthers(peer -> receiveInto(all, peer, peer)) : send(root, own));
        return isRoot ? all : List.of();
    }

    public void send(byte[] bytes, int to, int tag) {
        transfer("send of an object", to, tag, bytes.length, () -> control().send(to, Topic.OBJECTS, tag, bytes));
    }

    public byte[] recv(int from, int tag) {
        group.checks().checkPeer(from, tag, false);
        control().requirePeers("recv of an object");
        var result = new AtomicReference<>(NOTHING);
        transfer("recv of an object", from, tag, 0, () -> {
            ControlPlane.Incoming message = control().recv(from, Topic.OBJECTS, tag);
            return message.thenRun(() -> result.set(message.bytes()));
        });
        return Objects.requireNonNull(result.get());
    }

    private byte[] scatter(String operation, Supplier<List<byte[]>> values, int root) {
        boolean isRoot = group.checks().isRoot(root);
        if (!isRoot) control().requirePeers(operation + " from another root");
        List<byte[]> all = isRoot ? values.get() : filledWith(NOTHING);
        if (all.size() != size()) {
            throw new IllegalArgumentException(
                    "the list needs a value for each of the " + size() + " ranks, but has " + all.size());
        }
        collective(
                operation,
                rootTerm(root),
                () -> isRoot ? withOthers(peer -> send(peer, all.get(peer))) : receiveInto(all, rank(), root));
        return all.get(rank());
    }

    private void collective(String name, Map<String, String> terms, Supplier<Task> messages) {
        group.hostCollective(name, terms, group.timeout(), CallMode.BLOCKING, messages)
                .run();
    }

    private void transfer(String name, int peer, int tag, long bytes, Supplier<Task> messages) {
        group.checks().checkPeer(peer, tag, false);
        group.tracker().requireUsable();
        group.dispatcher()
                .operationFor(new ControlCall(group.checks(), CallMode.BLOCKING, name, peer, tag, bytes, messages))
                .run();
    }

    private Task send(int to, byte[] value) {
        return control().send(to, Topic.OBJECT_COLLECTIVES, 0, value);
    }

    private Task receiveInto(List<byte[]> all, int index, int from) {
        ControlPlane.Incoming message = control().recv(from, Topic.OBJECT_COLLECTIVES, 0);
        return message.thenRun(() -> all.set(index, message.bytes()));
    }

    private Task withOthers(Function<Integer, Task> message) {
        return Task.all(group.members().others().stream().map(message).toList());
    }

    private List<byte[]> filledWith(byte[] value) {
        return new ArrayList<>(Collections.nCopies(size(), value));
    }

    private static Map<String, String> rootTerm(int root) {
        return Map.of("the root", String.valueOf(root));
    }

    /** The rank so many places before this one on the ring. */
    private int before(long places) {
        return Math.floorMod(rank() - places, size());
    }

    private ControlPlane control() {
        return group.checks().control();
    }

    private int rank() {
        return group.members().rank();
    }

    private int size() {
        return group.members().size();
    }
}
