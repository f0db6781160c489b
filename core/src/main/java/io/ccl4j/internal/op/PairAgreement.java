package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Peers.Message;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Checks that two ranks are about to make calls that fit, for vendors that match by order alone and check nothing. */
public final class PairAgreement implements Task {
    /** Starts the header of a self-describing call, where a plain call has 0 and a batch 1. */
    public static final byte SELF_DESCRIBING = 2;

    private static final String IN_ORDER = ". This backend neither buffers messages nor lets one overtake another";

    record Item(boolean isSend, DType type, int tag, long count) {
        static final int BYTES = 14;
    }

    record Side(int rank, boolean batched, List<Item> items) {
        List<Item> only(boolean sends) {
            return items.stream().filter(item -> item.isSend == sends).toList();
        }
    }

    private final Peers peers;
    private final int peer;
    private final Side mine;
    private final Message heard;
    private final Task exchange;

    public PairAgreement(Peers peers, int peer, List<Transfer> transfers, boolean batched) {
        this.peers = peers;
        this.peer = peer;
        List<Item> items = new ArrayList<>(transfers.size());
        for (Transfer each : transfers) {
            items.add(new Item(
                    each.isSend(), each.view().dtype(), each.tag(), each.view().numel()));
        }
        mine = new Side(peers.rank(), batched, items);
        Message told = peers.tell(peer, Topic.TRANSFERS, encode(mine, false));
        heard = peers.listen(peer, Topic.TRANSFERS);
        exchange = Task.all(List.of(told, heard));
    }

    @Override
    public Progress advance() {
        Progress progress = exchange.advance();
        if (progress == Progress.DONE) {
            byte[] bytes = heard.bytes();
            if (Arrays.equals(bytes, encode(mine, true))) return progress;
            if (bytes.length > 0 && bytes[0] == SELF_DESCRIBING) throw Mismatches.ofDescription(peer, mine.rank);
            Side theirs = decode(bytes, peer);
            // In rank order, so that both ranks report the same difference.
            if (mine.rank < peer) compare(mine, theirs);
            else compare(theirs, mine);
        }
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return List.of(peer);
    }

    private void compare(Side low, Side high) {
        if (low.batched != high.batched) {
            throw mismatch("rank " + (low.batched ? low : high).rank + " submits a batch, but rank "
                    + (low.batched ? high : low).rank + " makes a plain call. Use batch() on both ranks or on neither");
        }
        if (!low.batched && low.items.getFirst().isSend == high.items.getFirst().isSend) {
            throw mismatch("ranks " + low.rank + " and " + high.rank + " both "
                    + (low.items.getFirst().isSend ? "send" : "receive") + " first, which would deadlock" + IN_ORDER
                    + ": put the send and the receive in one batch()");
        }
        compareDirection(low, high);
        compareDirection(high, low);
    }

    private void compareDirection(Side from, Side to) {
        List<Item> sends = from.only(true);
        List<Item> receives = to.only(false);
        if (sends.size() != receives.size()) {
            throw mismatch("the batch() of rank " + from.rank + " has " + sends.size() + " sends to rank " + to.rank
                    + ", whose batch() has " + receives.size() + " receives for them");
        }
        for (int i = 0; i < sends.size(); i++) {
            Item sent = sends.get(i);
            Item wanted = receives.get(i);
            if (sent.tag != wanted.tag) {
                throw mismatch("rank " + from.rank + " sends tag " + sent.tag + ", but rank " + to.rank
                        + " receives tag " + wanted.tag + IN_ORDER
                        + ": receive in the order of sending, in a batch() too");
            }
            if (sent.type != wanted.type || sent.count != wanted.count) {
                throw Mismatches.ofMessage(from.rank, sent.count, sent.type, to.rank, wanted.count, wanted.type);
            }
        }
    }

    private MismatchException mismatch(String message) {
        return new MismatchException(message, List.of(peers.rank(), peer));
    }

    /** With {@code mirrored}, what the peer is likeliest to say. */
    private static byte[] encode(Side side, boolean mirrored) {
        ByteBuffer bytes = ByteBuffer.allocate(1 + Item.BYTES * side.items.size());
        bytes.put((byte) (side.batched ? 1 : 0));
        for (Item item : side.items) {
            bytes.put((byte) (item.isSend != mirrored ? 1 : 0)).put(Peers.code(item.type));
            bytes.putInt(item.tag).putLong(item.count);
        }
        return bytes.array();
    }

    static Side decode(byte[] encoded, int peer) {
        int count = (encoded.length - 1) / Item.BYTES;
        if (count < 1 || encoded.length != 1 + count * Item.BYTES) {
            throw new CclException(
                    "rank " + peer + " has sent an unreadable description of its call", List.of(peer), null);
        }
        ByteBuffer bytes = ByteBuffer.wrap(encoded);
        boolean batched = bytes.get() != 0;
        List<Item> items = new ArrayList<>();
        while (bytes.hasRemaining()) {
            items.add(new Item(bytes.get() != 0, Peers.type(bytes.get()), bytes.getInt(), bytes.getLong()));
        }
        return new Side(peer, batched, items);
    }
}
