package io.ccl4j.internal.group;

import io.ccl4j.internal.op.Mode;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Peers.Message;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Blocking operations on byte arrays whose lengths only their senders know. Suppliers are asked on the root alone. */
public record ByteArrays(Group group) {
    private static final byte[] NOTHING = {};

    /** Round a ring, so that it needs no more than a link to each neighbour. */
    public List<byte[]> allGather(String operation, byte[] own) {
        List<byte[]> all = withOwn(own);
        int next = (rank() + 1) % size();
        int previous = before(1);
        meet(
                Terms.of(operation),
                peers -> Task.pipeline(
                        size() - 1,
                        1,
                        step -> Task.all(List.of(
                                peers.tell(next, Topic.OBJECTS, all.get(before(step))),
                                keep(peers.listen(previous, Topic.OBJECTS), all, before(step + 1))))));
        return all;
    }

    public byte[] broadcast(Supplier<byte[]> value, int root) {
        return scatter("broadcast of objects", () -> Collections.nCopies(size(), value.get()), root);
    }

    public byte[] scatter(Supplier<List<byte[]>> values, int root) {
        return scatter("scatter of objects", values, root);
    }

    public List<byte[]> gather(byte[] own, int root) {
        boolean isRoot = isRoot(root);
        List<byte[]> all = withOwn(own);
        meet(
                Terms.of("gather of objects").and("the root", root),
                peers -> isRoot
                        ? withOthers(peer -> keep(peers.listen(peer, Topic.OBJECTS), all, peer))
                        : peers.tell(root, Topic.OBJECTS, own));
        return isRoot ? all : List.of();
    }

    public void send(byte[] bytes, int to, int tag) {
        group.caller().checkPeer(to, tag, false);
        group.transfer(
                new Subject("send of an object", to, tag, bytes.length), peers -> peers.sendObject(bytes, to, tag));
    }

    public byte[] recv(int from, int tag) {
        group.caller().checkPeer(from, tag, false);
        group.checkHasPeers("recv of an object");
        List<byte[]> result = new ArrayList<>(List.of(NOTHING));
        group.transfer(
                new Subject("recv of an object", from, tag, 0), peers -> keep(peers.recvObject(from, tag), result, 0));
        return result.getFirst();
    }

    private byte[] scatter(String operation, Supplier<List<byte[]>> values, int root) {
        boolean isRoot = isRoot(root);
        if (!isRoot) group.checkHasPeers(operation + " from another root");
        List<byte[]> all = isRoot ? values.get() : withOwn(NOTHING);
        if (all.size() != size()) {
            throw new IllegalArgumentException(
                    "the list needs a value for each of the " + size() + " ranks, but has " + all.size());
        }
        meet(
                Terms.of(operation).and("the root", root),
                peers -> isRoot
                        ? withOthers(peer -> peers.tell(peer, Topic.OBJECTS, all.get(peer)))
                        : keep(peers.listen(root, Topic.OBJECTS), all, rank()));
        return all.get(rank());
    }

    private void meet(Terms terms, Function<Peers, Task> messages) {
        group.meet(terms, messages, group.timeout(), Mode.BLOCKING);
    }

    private static Task keep(Message message, List<byte[]> all, int index) {
        return message.thenRun(() -> all.set(index, message.bytes()));
    }

    private Task withOthers(IntFunction<Task> message) {
        return Task.all(IntStream.range(0, size())
                .filter(peer -> peer != rank())
                .mapToObj(message)
                .toList());
    }

    private List<byte[]> withOwn(byte[] own) {
        return new ArrayList<>(Collections.nCopies(size(), own));
    }

    private boolean isRoot(int root) {
        group.caller().checkRank("root", root);
        return root == rank();
    }

    private int before(long places) {
        return Math.floorMod(rank() - places, size());
    }

    private int rank() {
        return group.caller().rank();
    }

    private int size() {
        return group.caller().size();
    }
}
