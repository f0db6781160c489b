package io.ccl4j.internal.device;

import io.ccl4j.spi.Buffer;
import java.util.function.BiConsumer;

/** Cuts reductions into the calls that {@link Reductions} has, and bulky ones into pieces that share their scratch. */
record Pieces(Reductions reductions, Moves moves) {
    private static final long BULKY_PIECE_BYTES = 16 << 20;

    void allReduce(Buffer buffer) {
        eachPiece(buffer, buffer, (_, piece) -> reductions.allReduce(piece));
    }

    void reduce(Buffer out, Buffer in, int root) {
        eachPiece(root == moves.rank() ? out : in, in, (to, from) -> reductions.reduce(to, from, root));
    }

    /** Vendors' uneven calls are missing from some releases and topologies, so that takes a reduce for each rank. */
    void reduceScatter(Buffer out, Buffer in, long[] counts) {
        if (Moves.isEven(counts) && in.count() <= pieceCount(in)) {
            reductions.reduceScatter(out, in);
            return;
        }
        long[] offsets = Moves.offsets(counts);
        for (int root = 0; root < counts.length; root++) reduce(out, in.slice(offsets[root], counts[root]), root);
    }

    private void eachPiece(Buffer out, Buffer in, BiConsumer<Buffer, Buffer> call) {
        for (long start = 0, count; start < in.count(); start += count) {
            count = Math.min(pieceCount(in), in.count() - start);
            call.accept(out.slice(start, count), in.slice(start, count));
            moves.work().recycle();
        }
    }

    private long pieceCount(Buffer buffer) {
        return reductions.isBulky() ? BULKY_PIECE_BYTES / buffer.type().byteSize() : buffer.count();
    }
}
