package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.Outline;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Exports;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.LinkGroup;
import java.lang.foreign.MemorySegment;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongFunction;

/**
 * Lends tensors to ranks of this host, over host links.
 *
 * <p>The importer says who it is, and the exporter answers with the tensor's outline, a key and the id of a lease. A lease
 * is a link group of the two, which keeps their links open after every other group has closed. The exporter holds the
 * memory until the importer leaves the lease, or dies.
 */
public final class Shares {
    private final Group group;
    private final Job job;

    Shares(Group group, Job job) {
        this.group = group;
        this.job = job;
    }

    /** Whatever can be refused is refused at once. The answer is left to an operation that nobody waits for. */
    public void share(View view, int to) {
        Exports exports = exportsTo(to);
        if (view.storage().origin() != Storage.Origin.OWN) {
            throw new IllegalArgumentException(
                    "only a tensor with memory of its own can be shared, and this one is wrapped or"
                            + " another rank's; share a copy()");
        }
        var whole =
                new Outline(view.dtype(), view.format(), view.storage().whole().layout());
        var part = new Outline(view.dtype(), view.format(), view.layout());
        group.begin(new Subject("share", to, 0, view.byteSize()), held -> {
            group.caller().admit(view, false, true, held);
            Storage storage = view.storage();
            LongFunction<byte[]> keys =
                    storage.byteSize() == 0 ? _ -> new byte[0] : exports.export(storage, isLocal(to));
            return peers -> {
                Peers.Message asked = peers.listen(to, Peers.Topic.IMPORTERS);
                return asked.then(() -> {
                    byte[] key = keys.apply(ByteBuffer.wrap(asked.bytes()).getLong());
                    return peers.tell(to, Peers.Topic.EXPORTS, new Offer(lend(storage, to), whole, part, key).encode());
                });
            };
        });
    }

    /** The storage of the view is the caller's. If it cannot be mapped, the group stays usable. */
    public View open(int from) {
        Exports exports = exportsTo(from);
        group.checkHasPeers("openShared");
        Storage.Origin origin = exports.origin();
        byte[] importer =
                ByteBuffer.allocate(Long.BYTES).putLong(exports.importerId()).array();
        var answer = new AtomicReference<>(new byte[0]);
        group.transfer(new Subject("openShared", from, 0, 0), peers -> {
            Peers.Message heard = peers.listen(from, Peers.Topic.EXPORTS);
            return Task.all(List.of(peers.tell(from, Peers.Topic.IMPORTERS, importer), heard))
                    .thenRun(() -> answer.set(heard.bytes()));
        });
        Offer offer = Offer.decode(Objects.requireNonNull(answer.get()), from);
        Runnable endLease = join(offer.lease, from, () -> {});
        Outline whole = offer.whole;
        try {
            Storage storage = Storage.wrap(
                    group.memory(), whole.type(), whole.layout().shape(), whole.format(), origin, bytes -> {
                        if (bytes == 0) return new Block(MemorySegment.NULL, 0, endLease);
                        Block mapped = exports.open(offer.key, bytes, isLocal(from));
                        return new Block(mapped.memory(), bytes, () -> {
                            mapped.free().run();
                            endLease.run();
                        });
                    });
            return new View(storage, offer.part.layout());
        } catch (RuntimeException e) {
            endLease.run();
            throw e;
        }
    }

    private Exports exportsTo(int peer) {
        group.checkUsable();
        group.caller().checkPeer(peer, 0, false);
        if (!card(peer).sharesHostWith(card(group.caller().rank()))) {
            throw new CclException(
                    "rank " + peer
                            + " is on another host, and only ranks of one host can share memory; send the tensor instead",
                    List.of(peer),
                    null);
        }
        return group.memory().exports();
    }

    /** Holds a storage until the peer ends the lease that this returns. */
    private long lend(Storage storage, int peer) {
        long lease = ThreadLocalRandom.current().nextLong();
        var returned = new CompletableFuture<Boolean>();
        storage.holdAgain();
        Runnable end = join(lease, peer, () -> returned.complete(true));
        // Not on the event loop: freeing may block, and the end of the last lease stops that loop.
        var _ = returned.thenRunAsync(
                () -> {
                    end.run();
                    storage.release();
                },
                PlatformThreads::execute);
        return lease;
    }

    /** Returns what leaves the lease. */
    private Runnable join(long lease, int peer, Runnable onPeerLeft) {
        if (!job.tryHold()) throw new IllegalStateException("the group is closed");
        LinkGroup links = job.endpoint().watch(lease, group.members().inWorld()[peer], onPeerLeft);
        return () -> {
            links.close();
            job.close();
        };
    }

    private boolean isLocal(int peer) {
        return card(peer).process().equals(card(group.caller().rank()).process());
    }

    private Card card(int member) {
        return job.cards().get(group.members().inWorld()[member]);
    }

    /** The exporter's answer: a storage, and the part of it that is the tensor. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Offer(long lease, Outline whole, Outline part, byte[] key) {
        static Offer decode(byte[] encoded, int peer) {
            try {
                ByteBuffer bytes = ByteBuffer.wrap(encoded);
                long lease = bytes.getLong();
                long offset = bytes.getLong();
                Outline whole = Outline.read(bytes);
                Layout part = Outline.read(bytes).layout().at(offset);
                if (offset < 0
                        || (part.numel() > 0 && part.span() > whole.layout().numel() - offset)) {
                    throw new IllegalArgumentException("the view lies outside its storage");
                }
                byte[] key = Arrays.copyOfRange(encoded, bytes.position(), encoded.length);
                return new Offer(lease, whole, new Outline(whole.type(), whole.format(), part), key);
            } catch (IllegalArgumentException | BufferUnderflowException e) {
                throw new CclException(
                        "rank " + peer + " has shared an unreadable description of a tensor", List.of(peer), e);
            }
        }

        byte[] encode() {
            ByteBuffer bytes = ByteBuffer.allocate(2 * Long.BYTES + whole.byteSize() + part.byteSize() + key.length);
            whole.write(bytes.putLong(lease).putLong(part.layout().offset()));
            part.write(bytes);
            return bytes.put(key).array();
        }
    }
}
