package io.ccl4j.torch.gloo;

import static io.ccl4j.internal.protocol.HostGroup.ANY;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ByteChannel;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's messages in one group. Any thread may call, and none waits. The thread that polls a message also reads and
 * writes its socket, which spares each step two changes of thread. Nothing need read a socket in between, since a peer
 * sends only notices until it is asked for more.
 */
final class Mesh {
    /** A collective that has been idle for this many polls looks at what all the peers are doing. */
    private static final int POLLS_BETWEEN_CHECKS = 256;

    final int rank;
    final int size;
    private final Pair[] pairs;
    private final Matcher matcher;

    /** How many polls have found nothing to move, for each peer, and in the last place for all peers at once. */
    private final long[] idlePumps;

    private long posted;
    private @Nullable CclException failure;

    Mesh(int rank, int size) {
        this.rank = rank;
        this.size = size;
        pairs = new Pair[size];
        idlePumps = new long[size + 1];
        matcher = new Matcher(rank, size, peer -> pairs[peer].writer);
        for (int each = 0; each < size; each++) {
            int peer = each;
            pairs[peer] = new Pair(peer, header -> matcher.onHeader(peer, header));
        }
    }

    /** Takes the connection of a peer, unless that is no other rank of the group, or has one already. */
    synchronized boolean attach(long peer, ByteChannel socket) {
        return peer >= 0 && peer < size && peer != rank && pairs[(int) peer].attach(socket);
    }

    synchronized void lose(int peer, String reason) {
        pairs[peer].lose(reason);
    }

    /** Throws if the peer could not be called. */
    synchronized boolean isConnected(int peer) {
        pairs[peer].requireNotLost();
        return pairs[peer].isConnected();
    }

    Transfer send(MemorySegment bytes, int to, long slot) {
        return post(true, bytes, to, slot);
    }

    /** {@code from} may be {@code ANY}, and then the slot may be too. */
    Transfer recv(MemorySegment bytes, int from, long slot) {
        return post(false, bytes, from, slot);
    }

    private synchronized Transfer post(boolean isSend, MemorySegment bytes, int peer, long slot) {
        requireUsable();
        var message = new Transfer(this, isSend, bytes, peer, slot, posted++);
        try {
            matcher.post(message);
        } catch (CclException e) {
            throw fail(e);
        }
        return message;
    }

    synchronized Progress advance(Transfer message) {
        if (message.isDone) return Progress.DONE;
        boolean moved = pumpFor(message);
        if (message.isDone) return Progress.DONE;
        if (moved) return Progress.MOVED;
        requirePresent(message.peer);
        boolean inCollective = message.slot != ANY && !Slots.isTag(message.slot);
        if (inCollective && ++message.idlePolls % POLLS_BETWEEN_CHECKS == 0) {
            pump(ANY);
            matcher.requireSameCollective(message.slot);
        }
        return Progress.IDLE;
    }

    /** The oldest send of a peer's that no receive has claimed. */
    synchronized Optional<HostGroup.Offer> probe() {
        pump(ANY);
        return matcher.oldestUnclaimed();
    }

    /** Gloo has no way to take back the notice of a send. */
    synchronized boolean cancel(Transfer message) {
        return !message.isSend && matcher.cancel(message);
    }

    synchronized List<Integer> awaited(Transfer message) {
        return message.peer == ANY ? others() : List.of(message.peer);
    }

    List<Integer> others() {
        return IntStream.range(0, size).filter(peer -> peer != rank).boxed().toList();
    }

    /** Ends all messages. No buffer is touched after this. Returns the first cause. */
    synchronized CclException fail(CclException cause) {
        if (failure == null) failure = cause;
        matcher.clear();
        return failure;
    }

    /**
     * Leaves the socket alone if another message has found it idle since this one's last poll. So the messages that wait
     * for one peer make one system call between them, and not one each.
     */
    private boolean pumpFor(Transfer message) {
        requireUsable();
        int place = message.peer == ANY ? size : message.peer;
        boolean isDue = message.idlePumpsSeen == Transfer.NOT_POLLED || message.idlePumpsSeen == idlePumps[place];
        boolean moved = isDue && pump(message.peer);
        if (isDue && !moved) idlePumps[place]++;
        message.idlePumpsSeen = idlePumps[place];
        message.hasPumped = isDue;
        return moved;
    }

    private boolean pump(int peer) {
        requireUsable();
        try {
            if (peer != ANY) return pairs[peer].pump();
            boolean moved = false;
            for (Pair pair : pairs) moved |= pair.pump();
            return moved;
        } catch (CclException e) {
            throw fail(e);
        }
    }

    /** Gloo has no goodbye, so a rank that has finished looks like one that has died. Any other rank may still send. */
    synchronized void requirePresent(int peer) {
        if (peer != ANY) {
            pairs[peer].requireNotLost();
            return;
        }
        for (int other = 0; other < size; other++) {
            if (other != rank && !pairs[other].isLost()) return;
        }
        throw new PeerLostException("no other rank is connected any more", others());
    }

    private void requireUsable() {
        if (failure != null) throw failure;
    }
}
