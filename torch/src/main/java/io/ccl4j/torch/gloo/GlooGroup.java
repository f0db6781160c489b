package io.ccl4j.torch.gloo;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.spi.Task;
import io.ccl4j.torch.store.GroupStore;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongFunction;

/** One rank of a Gloo group. */
final class GlooGroup implements HostGroup {
    private final Mesh mesh;
    private final Connector connector;
    private final GroupStore store;
    private final boolean isLazy;
    private final Collectives collectives;

    /** The peers whose connections the making of the group waits for. */
    private final Queue<Integer> unconnected = new ConcurrentLinkedQueue<>();

    /** The peer whose address is being read. */
    private volatile List<Integer> sought = List.of();

    GlooGroup(Mesh mesh, Connector connector, GroupStore store, boolean isLazy) {
        this.mesh = mesh;
        this.connector = connector;
        this.store = store;
        this.isLazy = isLazy;
        collectives = new Collectives(mesh);
    }

    @Override
    public Task arrive() {
        // The 0 counts the rank's network interfaces.
        Task published = store.tasks()
                .start(
                        () -> store.keys().set("0/" + mesh.rank, Address.encode(connector.address(), mesh.size)),
                        List::of);
        return published
                .then(() -> {
                    Task introduced = store.tasks().start(this::introducePeers, () -> sought);
                    return isLazy ? Task.done() : introduced.then(Connections::new);
                })
                .then(store::startBarrier);
    }

    /** A lazy group does not poll this, and so learns of a failure from its mesh. */
    private void introducePeers() {
        for (int peer : mesh.others()) {
            sought = List.of(peer);
            try {
                Address address = Address.decode(store.keys().get("0/" + peer), peer, mesh.rank, mesh.size);
                connector.introduce(peer, address);
                if (!address.isLazy()) unconnected.add(peer);
            } catch (IOException e) {
                throw mesh.fail(new CclException("cannot read rank " + peer + "'s address: " + e.getMessage(), e));
            } catch (CclException e) {
                throw mesh.fail(e);
            }
        }
    }

    @Override
    public void check(Collective call) {
        Collectives.check(call);
    }

    @Override
    public Message send(MemorySegment bytes, int to, int tag) {
        return mesh.send(bytes, to, tag);
    }

    @Override
    public Message recv(MemorySegment bytes, DType type, int from, int tag) {
        return mesh.recv(bytes, from, tag).holding(type);
    }

    @Override
    public Optional<Offer> probe() {
        return mesh.probe();
    }

    @Override
    public void requireAnyPresent() {
        mesh.requirePresent(ANY);
    }

    @Override
    public Task start(Collective call, MemorySegment out, MemorySegment in, LongFunction<MemorySegment> scratch) {
        return collectives.start(call, out, in, scratch);
    }

    @Override
    public Task monitoredBarrier() {
        return collectives.monitoredBarrier();
    }

    @Override
    public String advice() {
        return store.advice();
    }

    @Override
    public void leave(CclException cause) {
        mesh.fail(cause);
        store.tasks().close();
        connector.close();
    }

    private final class Connections implements Task {
        @Override
        public Progress advance() {
            unconnected.removeIf(mesh::isConnected);
            return unconnected.isEmpty() ? Progress.DONE : Progress.IDLE;
        }

        @Override
        public List<Integer> awaited() {
            return List.copyOf(unconnected);
        }
    }
}
