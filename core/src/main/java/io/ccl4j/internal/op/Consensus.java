package io.ccl4j.internal.op;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.op.Peers.Message;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Checks that all ranks of a group have the same terms, and so is a barrier too.
 *
 * <p>The ranks work out the least and the greatest hash and the sum of the balances by recursive doubling, in log n
 * messages each. Ranks beyond the largest power of two hand their share to a stand-in, and get the result from it. Only
 * after a mismatch are the terms themselves exchanged, for the exception.
 */
public final class Consensus {
    private final Peers peers;
    private final Terms terms;
    private final int doubling;
    private long least;
    private long greatest;
    private long balance;

    private Consensus(Peers peers, Terms terms) {
        this.peers = peers;
        this.terms = terms;
        doubling = Integer.highestOneBit(peers.size());
        least = terms.hash();
        greatest = least;
        balance = terms.balance();
    }

    public static Task on(Terms terms, Peers peers) {
        var consensus = new Consensus(peers, terms);
        return consensus.combine().then(consensus::judge);
    }

    private Task combine() {
        int rank = peers.rank();
        int partner = rank ^ doubling;
        if (rank >= doubling) return Task.all(List.of(tell(partner), listen(partner, this::adopt)));
        if (partner >= peers.size()) return rounds();
        return listen(partner, this::merge).then(this::rounds).then(() -> tell(partner));
    }

    private Task rounds() {
        return Task.pipeline(Integer.numberOfTrailingZeros(doubling), 1, round -> {
            int partner = peers.rank() ^ (1 << round);
            return Task.all(List.of(tell(partner), listen(partner, this::merge)));
        });
    }

    private Task tell(int peer) {
        byte[] summary = ByteBuffer.allocate(24)
                .putLong(least)
                .putLong(greatest)
                .putLong(balance)
                .array();
        return peers.tell(peer, Topic.CONSENSUS, summary);
    }

    private Task listen(int peer, Consumer<ByteBuffer> use) {
        Message message = peers.listen(peer, Topic.CONSENSUS);
        return message.thenRun(() -> use.accept(ByteBuffer.wrap(message.bytes())));
    }

    private void merge(ByteBuffer summary) {
        least = Math.min(least, summary.getLong());
        greatest = Math.max(greatest, summary.getLong());
        balance += summary.getLong();
    }

    private void adopt(ByteBuffer result) {
        balance = 0;
        merge(result);
    }

    private Task judge() {
        if (least == greatest && balance == 0) return Task.done();
        String own = terms.describe();
        List<Task> messages = new ArrayList<>();
        Map<Integer, Message> heard = new TreeMap<>();
        for (int peer = 0; peer < peers.size(); peer++) {
            if (peer == peers.rank()) continue;
            messages.add(peers.tell(peer, Topic.TERMS, own.getBytes(UTF_8)));
            heard.put(peer, peers.listen(peer, Topic.TERMS));
        }
        messages.addAll(heard.values());
        return Task.all(messages).then(() -> {
            List<Map<String, String>> all = new ArrayList<>();
            heard.values().forEach(message -> all.add(Terms.parse(new String(message.bytes(), UTF_8))));
            all.add(peers.rank(), Terms.parse(own));
            throw Mismatches.ofTerms(all);
        });
    }
}
