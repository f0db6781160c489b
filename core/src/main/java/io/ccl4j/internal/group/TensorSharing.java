package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.internal.bootstrap.PeerInfo;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorMeta;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Exports;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.PlatformThreads;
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
 * <p>The importer says who it is, and the exporter answers with the tensor's description, a key and the id of a lease.
 * A lease is a link group of the two, which keeps their links open after every other group has closed. The exporter
 * holds the memory until the importer leaves the lease, or dies.
 */
public final class TensorSharing {
    private final Group group;
    private final Job job;

    TensorSharing(Group group, Job job) {
        this.group = group;
        this.job = job;
    }

    /** Every refusal is thrown at once. An operation that nobody awaits then answers the importer's request. */
    public void share(View view, int to) {
        Exports exports = exportsTo(to);
        if (view.storage().origin() != Storage.Origin.OWN) {
            throw new IllegalArgumentException(
                    "only a tensor with memory of its own can be shared, and this one is wrapped or"
                            + " another rank's; share a copy()");
        }
        var whole = new TensorMeta(
                view.dtype(), view.format(), view.storage().whole().layout());
        var part = new TensorMeta(view.dtype(), view.format(), view.layout());
        Storage storage = view.storage();
        var keys = new AtomicReference<LongFunction<byte[]>>(_ -> new byte[0]);
        var call = new ControlCall(group.checks(), CallMode.ASYNC, "share", to, 0, view.byteSize(), () -> {
            ControlPlane.Incoming request = control().recv(to, Topic.IMPORTERS, 0);
            return request.then(() -> {
                byte[] key = Objects.requireNonNull(keys.get())
                        .apply(ByteBuffer.wrap(request.bytes()).getLong());
                return control().send(to, Topic.EXPORTS, 0, new Offer(lend(storage, to), whole, part, key).encode());
            });
        });
        try {
            call.pin(view, false);
            if (storage.byteSize() > 0) keys.set(exports.export(storage, isLocal(to)));
        } catch (RuntimeException | Error e) {
            Block.freeAll(call.release(true));
            throw e;
        }
        group.dispatcher().operationFor(call).run();
    }

    /** The caller closes the view's storage. If the memory cannot be mapped, the group stays usable. */
    public View open(int from) {
        Exports exports = exportsTo(from);
        control().requirePeers("openShared");
        Storage.Origin origin = exports.origin();
        byte[] importer =
                ByteBuffer.allocate(Long.BYTES).putLong(exports.importerId()).array();
        var answer = new AtomicReference<>(new byte[0]);
        var call = new ControlCall(group.checks(), CallMode.BLOCKING, "openShared", from, 0, 0, () -> {
            ControlPlane.Incoming reply = control().recv(from, Topic.EXPORTS, 0);
            return Task.all(List.of(control().send(from, Topic.IMPORTERS, 0, importer), reply))
                    .thenRun(() -> answer.set(reply.bytes()));
        });
        group.dispatcher().operationFor(call).run();
        Offer offer = Offer.decode(Objects.requireNonNull(answer.get()), from);
        Runnable endLease = join(offer.lease, from, () -> {});
        TensorMeta whole = offer.whole;
        try {
            Storage storage = Storage.wrap(
                    group.checks().memory(), whole.type(), whole.layout().shape(), whole.format(), origin, bytes -> {
                        if (bytes == 0) return new Block(MemorySegment.NULL, 0, endLease);
                        Block mapped = exports.open(offer.key, bytes, isLocal(from));
                        return new Block(mapped.memory(), bytes, () -> {
                            try {
                                mapped.free().run();
                            } finally {
                                endLease.run();
                            }
                        });
                    });
            return new View(storage, offer.part.layout());
        } catch (RuntimeException e) {
            endLease.run();
            throw e;
        }
    }

    private Exports exportsTo(int peer) {
        group.tracker().requireUsable();
        group.checks().checkPeer(peer, 0, false);
        if (!group.backendOf(peer).equals(group.backend())) {
            throw new CclException(
                    "rank " + peer + " is on " + group.backendOf(peer) + " and this rank on " + group.backend()
                            + ", but only ranks of one backend can share memory; send the tensor instead"
                            + group.members().inWorld(List.of(peer)),
                    List.of(peer),
                    null);
        }
        if (!info(peer).sharesHostWith(info(group.members().rank()))) {
            throw new CclException(
                    "rank " + peer
                            + " is on another host, and only ranks of one host can share memory; send the tensor instead"
                            + group.members().inWorld(List.of(peer)),
                    List.of(peer),
                    null);
        }
        return group.checks().memory().exports();
    }

    /** Pins a storage until the peer ends the lease, and returns the id of that lease. */
    private long lend(Storage storage, int peer) {
        long lease = ThreadLocalRandom.current().nextLong();
        var returned = new CompletableFuture<Boolean>();
        storage.pinAgain();
        Runnable end = join(lease, peer, () -> returned.complete(true));
        // This must not run on the event loop: freeing may block, and the end of the last lease stops that loop.
        var _ = returned.thenRunAsync(
                () -> {
                    end.run();
                    Block.freeAll(storage.unpin());
                },
                PlatformThreads::execute);
        return lease;
    }

    /** Opens this rank's end of a lease, and returns the action that closes it. */
    private Runnable join(long lease, int peer, Runnable onPeerLeft) {
        job.retain();
        LinkGroup links = job.endpoint().watch(lease, group.members().worldRank(peer), onPeerLeft);
        return () -> {
            links.close();
            job.close();
        };
    }

    private boolean isLocal(int peer) {
        return info(peer).process().equals(info(group.members().rank()).process());
    }

    private PeerInfo info(int member) {
        return job.peer(group.members().worldRank(member));
    }

    private ControlPlane control() {
        return group.checks().control();
    }

    /** The exporter's answer: a storage, and the part of it that is the tensor. */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Offer(long lease, TensorMeta whole, TensorMeta part, byte[] key) {
        static Offer decode(byte[] encoded, int peer) {
            try {
                ByteBuffer bytes = ByteBuffer.wrap(encoded);
                long lease = bytes.getLong();
                long offset = bytes.getLong();
                TensorMeta whole = TensorMeta.read(bytes);
                Layout part = TensorMeta.read(bytes).layout().at(offset);
                if (offset < 0
                        || (part.numel() > 0 && part.span() > whole.layout().numel() - offset)) {
                    throw new IllegalArgumentException("the view lies outside its storage");
                }
                byte[] key = Arrays.copyOfRange(encoded, bytes.position(), encoded.length);
                return new Offer(lease, whole, new TensorMeta(whole.type(), whole.format(), part), key);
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
