package io.ccl4j.internal.device;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.op.Consensus;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A collective on a device: which of the vendor's calls each kind becomes. */
record DeviceCollective(Driver driver, Peers peers, List<Integer> partners, Collective call) implements Primitive {
    private enum Arithmetic {
        HOST,
        DEVICE
    }

    private record Kind(
            Collective.Kind kind,
            DType type,
            ReduceOp.Kind op,
            int root,
            int magnitude,
            boolean staged,
            boolean evenIn,
            boolean evenOut) {}

    @Override
    public Task agree() {
        // Ranks whose installations differ could build one reduction from different vendor calls.
        boolean onHost = call.kind().reduces() && recipe() == null;
        return Consensus.on(
                call.terms(peers.rank()).and("the arithmetic", onHost ? Arithmetic.HOST : Arithmetic.DEVICE), peers);
    }

    @Override
    public boolean isEmpty() {
        return call.isEmpty();
    }

    @Override
    public List<View> views() {
        return call.views();
    }

    @Override
    public Object kind() {
        return new Kind(
                call.kind(),
                call.type(),
                call.op().kind(),
                call.root(),
                Primitive.magnitude(call.subject().bytes()),
                Staging.isNeeded(call),
                Moves.isEven(call.in().counts()),
                Moves.isEven(call.out().counts()));
    }

    @Override
    public Consumer<Communicator> stage(Staging staging, StreamWork work) {
        Staging.Sides dense = staging.stage(call, true);
        Buffer out = buffer(dense.out());
        Buffer in = buffer(dense.in());
        // Off the root, a vendor wants room for a result that nobody reads. Other recipes go in small pieces.
        Recipe recipe = call.kind() == Collective.Kind.REDUCE && out.count() == 0 ? recipe() : null;
        if (recipe != null && recipe.seenAs() == recipe.wire()) work.reserve(in.byteSize());
        return communicator -> enqueue(new Moves(communicator, work, peers.rank(), peers.size()), out, in);
    }

    private void enqueue(Moves moves, Buffer out, Buffer in) {
        switch (call.kind()) {
            case BROADCAST -> moves.broadcast(call.root() == peers.rank() ? in : out, call.root());
            case ALL_GATHER -> moves.allGather(out, call.out().counts(), in);
            case GATHER, SCATTER, ALL_TO_ALL ->
                moves.exchange(out, call.out().counts(), in, call.in().counts());
            case ALL_REDUCE -> reductions(moves).allReduce(in);
            case REDUCE -> reductions(moves).reduce(out, in, call.root());
            case REDUCE_SCATTER ->
                reductions(moves).reduceScatter(out, in, call.in().counts());
        }
    }

    private Buffer buffer(List<View> side) {
        return side.isEmpty() ? new Buffer(0, 0, call.type()) : StreamWork.buffer(side.getFirst());
    }

    private @Nullable Recipe recipe() {
        return call.kind().reduces() ? Recipe.of(call.type(), call.op(), driver, partners.isEmpty()) : null;
    }

    private Pieces reductions(Moves moves) {
        Recipe recipe = recipe();
        return new Pieces(
                recipe == null ? new HostReductions(moves, call.op()) : new VendorReductions(moves, recipe, call.op()),
                moves);
    }
}
