package io.ccl4j.internal.op;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.op.Peers.Message;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Task;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Checks that all ranks of a group have the same terms, and so is a barrier too.
 *
 * <p>In round k each rank tells the one 2^k places on the least and the greatest hash that it has seen. After log n
 * rounds all know both. Only if they differ are the terms themselves exchanged, for the exception.
 */
public final class Consensus implements Task {
    private final Peers peers;
    private final String terms;
    private final Map<Integer, Message> others = new LinkedHashMap<>();
    private long least;
    private long greatest;
    private long distance = 1;
    private Task round = new AllOf(List.of());
    private @Nullable Message heard;

    /** {@code terms} has the same order on every rank, and no line breaks. */
    public Consensus(Peers peers, Map<String, String> terms) {
        this.peers = peers;
        this.terms = terms.entrySet().stream().map(Object::toString).collect(Collectors.joining("\n"));
        least = hash(this.terms);
        greatest = least;
    }

    /** 64-bit FNV-1a. */
    public static long hash(String text) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < text.length(); i++) hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        return hash;
    }

    @Override
    public Progress advance() {
        Progress progress = round.advance();
        if (progress != Progress.DONE) return progress;
        if (!others.isEmpty()) throw Mismatches.ofTerms(allTerms());
        if (heard != null) {
            ByteBuffer range = ByteBuffer.wrap(heard.bytes());
            least = Math.min(least, range.getLong());
            greatest = Math.max(greatest, range.getLong());
        }
        if (distance < peers.size()) round = nextRound();
        else if (least != greatest) round = exchangeTerms();
        else return Progress.DONE;
        return Progress.MOVED;
    }

    @Override
    public List<Integer> awaited() {
        return round.awaited();
    }

    private Task nextRound() {
        byte[] range = ByteBuffer.allocate(16).putLong(least).putLong(greatest).array();
        Message told = peers.tell(Math.floorMod(peers.rank() + distance, peers.size()), Topic.CONSENSUS, range);
        heard = peers.listen(Math.floorMod(peers.rank() - distance, peers.size()), Topic.CONSENSUS);
        distance *= 2;
        return new AllOf(List.of(told, heard));
    }

    private Task exchangeTerms() {
        List<Task> messages = new ArrayList<>();
        for (int peer = 0; peer < peers.size(); peer++) {
            if (peer == peers.rank()) continue;
            messages.add(peers.tell(peer, Topic.TERMS, terms.getBytes(UTF_8)));
            others.put(peer, peers.listen(peer, Topic.TERMS));
        }
        messages.addAll(others.values());
        return new AllOf(messages);
    }

    private List<Map<String, String>> allTerms() {
        List<Map<String, String>> all = new ArrayList<>();
        for (int rank = 0; rank < peers.size(); rank++) {
            Message message = others.get(rank);
            Map<String, String> parsed = new LinkedHashMap<>();
            (message == null ? terms : new String(message.bytes(), UTF_8))
                    .lines()
                    .map(line -> line.split("=", 2))
                    .forEach(pair -> parsed.put(pair[0], pair[pair.length - 1]));
            all.add(parsed);
        }
        return all;
    }
}
