package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.op.Watcher;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What all the groups of one rank share, from init until the last group is closed. */
record Job(int rank, List<Card> cards, Endpoint endpoint, Watcher watcher, AtomicInteger holders)
        implements AutoCloseable {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    Job(int rank, List<Card> cards, Endpoint endpoint) {
        this(rank, cards, endpoint, new Watcher(rank), new AtomicInteger(1));
    }

    /** Meets the other ranks. A store that is given stays open. */
    static Job join(Options options, Blueprint blueprint, @Nullable StoreClient given) {
        int size = options.number(Options.SIZE, 1, Integer.MAX_VALUE)
                .orElseThrow(() -> Options.missing(Options.SIZE, "size(n)"));
        int rank = options.number(Options.RANK, 0, size - 1).orElseGet(() -> {
            if (size == 1) return 0;
            throw Options.missing(Options.RANK, "rank(r)");
        });
        int localRank = options.number(Options.LOCAL_RANK, 0, Integer.MAX_VALUE).orElse(-1);
        int device = options.number(Options.DEVICE, 0, Integer.MAX_VALUE)
                .orElse(blueprint.device(rank, size).orElse(localRank));
        Path rings = options.usesSharedMemory() ? SHARED_MEMORY : null;
        long deadline = System.nanoTime() + options.timeout().toNanos();
        var joiner = new Joiner(options, rank, size, device, rings, deadline);
        try {
            if (size == 1 || blueprint instanceof Fake) return joiner.alone();
            if (given != null) return joiner.through(given);
            try (StoreAccess store = StoreAccess.ofMaster(options, rank, blueprint.firstHost())) {
                return joiner.throughMaster(store.client());
            }
        } catch (SocketTimeoutException e) {
            throw new CclTimeoutException("init: " + e.getMessage(), List.of());
        } catch (IOException e) {
            throw new CclException("init: " + e.getMessage(), e);
        }
    }

    /** The device that this rank was told to use, or else its position among the ranks of its host. */
    int device(int deviceCount) {
        Card own = cards.get(rank);
        int device = deviceOf(own);
        if (device >= deviceCount) {
            throw new IllegalArgumentException("rank " + rank + " would use device " + device + ", but sees only "
                    + deviceCount + "; start fewer ranks on this host, or choose with " + Options.DEVICE);
        }
        for (Card other : cards) {
            if (other.rank() != rank && other.process().equals(own.process()) && deviceOf(other) == device) {
                throw new MismatchException(
                        "init: ranks " + rank + " and " + other.rank() + " both use device " + device
                                + ", but each needs its own",
                        List.of(rank, other.rank()));
            }
        }
        return device;
    }

    private int deviceOf(Card card) {
        if (card.device() >= 0) return card.device();
        return (int)
                cards.stream().limit(card.rank()).filter(card::sharesHostWith).count();
    }

    /** For a group that may outlive the world, and closes the job once more. */
    void hold() {
        holders.incrementAndGet();
    }

    /** Like {@link #hold()}, unless the job has ended. */
    boolean tryHold() {
        return holders.getAndUpdate(now -> now == 0 ? 0 : now + 1) > 0;
    }

    @Override
    public void close() {
        if (holders.decrementAndGet() != 0) return;
        watcher.close();
        endpoint.close();
    }

    private record Joiner(
            Options options,
            int rank,
            int size,
            int device,
            @Nullable Path rings,
            long deadline) {
        Job alone() throws IOException {
            var endpoint =
                    new Endpoint(InetAddress.getLoopbackAddress(), UUID.randomUUID(), options.secret(), 0, 1, null);
            return new Job(rank, Collections.nCopies(size, card(endpoint)), endpoint);
        }

        Job throughMaster(StoreClient store) throws IOException {
            try {
                store.joinAsWorker();
                return through(store);
            } catch (IOException e) {
                boolean ownFault = e instanceof InterruptedIOException
                        || e instanceof UnknownHostException
                        || e.getCause() instanceof BindException;
                if (ownFault || rank == 0 || StoreAccess.isExternal(options)) throw e;
                throw new PeerLostException(
                        "init: rank 0 is gone, and its store with it: " + e.getMessage(), List.of(0));
            }
        }

        Job through(StoreClient store) throws IOException {
            InetAddress address = linkAddress(store);
            var board = new Noticeboard(store, options, deadline);
            Rendezvous rendezvous = rank == 0 ? new Leader(board, size) : new Follower(board);
            while (true) {
                var endpoint = new Endpoint(address, rendezvous.begin(), options.secret(), rank, size, rings);
                try {
                    Card own = card(endpoint);
                    List<Card> cards = rendezvous.exchange(own);
                    if (cards != null) {
                        endpoint.introduce(cards.stream()
                                .map(card -> new Endpoint.Peer(
                                        card.address(), card.machine().equals(own.machine())))
                                .toList());
                        return new Job(rank, cards, endpoint);
                    }
                } catch (IOException | RuntimeException e) {
                    endpoint.close();
                    throw e;
                }
                endpoint.close();
            }
        }

        /** Peers need one address to call, so a wildcard will not do. The route to the store is the best guess. */
        private InetAddress linkAddress(StoreClient store) throws IOException {
            var asked = options.get(Options.BIND_ADDRESS);
            InetAddress address = asked.isPresent() ? InetAddress.getAllByName(asked.get())[0] : store.localAddress();
            if (!address.isAnyLocalAddress()) return address;
            throw new IllegalArgumentException(
                    Options.BIND_ADDRESS + " must be an address that peers can call, but is " + asked.orElse(""));
        }

        private Card card(Endpoint endpoint) {
            return Card.ofThisProcess(rank, size, endpoint.address(), device);
        }
    }
}
