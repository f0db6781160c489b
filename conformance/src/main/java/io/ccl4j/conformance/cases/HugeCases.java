package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT8;

import io.ccl4j.Tensor;
import java.util.List;

/** Counts and offsets stay 64 bits wide. Each rank needs a little over 2 GiB on its device. */
final class HugeCases {
    private static final String TOPIC = "huge";
    private static final long BIG = (1L << 31) + 16;
    private static final int SMALL = 5;

    /** The first element, either side of index 2^31, and the last. */
    private static final List<Long> MARKED = List.of(0L, (1L << 31) - 1, 1L << 31, (1L << 31) + 1, BIG - 1);

    private HugeCases() {}

    static List<Case> all() {
        return List.of(
                huge("allToAll with a split of 2^31 + 16 elements", rank -> {
                    for (int from : List.of(0, 1)) rank.step("from rank " + from, () -> allToAll(rank, from));
                }),
                huge(
                        "send, broadcast and allReduce of 2^31 + 16 elements",
                        rank -> rank.step("in turn", () -> chain(rank))));
    }

    private static Case huge(String description, Case.Body body) {
        return Case.on(2, TOPIC, description, rank -> {
                    try {
                        body.run(rank);
                    } finally {
                        rank.device().emptyCache();
                    }
                })
                .asSlow();
    }

    /**
     * When rank 0 sends the huge piece, a small piece lies past index 2^31 of rank 1's output. When rank 1 sends it, a
     * small piece lies past that index of rank 1's input.
     */
    private static void allToAll(RankContext rank, int from) {
        int id = rank.id();
        long[] inSplits = {SMALL, SMALL};
        long[] outSplits = {SMALL, SMALL};
        (id == from ? inSplits : outSplits)[1 - id] = BIG;
        Tensor in = rank.own(rank.device().zeros(INT8, inSplits[0] + inSplits[1]));
        Tensor out = rank.own(rank.device().zeros(INT8, outSplits[0] + outSplits[1]));
        for (int peer = 0; peer < 2; peer++) {
            mark(in.narrow(0, peer * inSplits[0], inSplits[peer]), 10 * (1 + 2 * id + peer));
        }
        rank.group().allToAll(out, in, outSplits, inSplits);
        for (int peer = 0; peer < 2; peer++) {
            checkMarks(out.narrow(0, peer * outSplits[0], outSplits[peer]), 10 * (1 + 2 * peer + id), 1);
        }
    }

    private static void chain(RankContext rank) {
        Tensor tensor = rank.own(rank.device().zeros(INT8, BIG));
        if (rank.id() == 0) {
            mark(tensor, 10);
            rank.group().send(tensor, 1);
        } else {
            rank.group().recv(tensor, 0);
        }
        checkMarks(tensor, 10, 1);
        if (rank.id() == 1) mark(tensor, 20);
        rank.group().broadcast(tensor, 1);
        checkMarks(tensor, 20, 1);
        rank.group().allReduce(tensor);
        checkMarks(tensor, 20, 2);
    }

    private static List<Long> marked(Tensor tensor) {
        return tensor.numel() == BIG ? MARKED : List.of(0L, SMALL - 1L);
    }

    private static void mark(Tensor tensor, int base) {
        List<Long> places = marked(tensor);
        for (int i = 0; i < places.size(); i++)
            tensor.narrow(0, places.get(i), 1).fill(base + i);
    }

    /** Checks the marked elements, and that their neighbours are still zero. */
    private static void checkMarks(Tensor tensor, int base, int times) {
        List<Long> places = marked(tensor);
        for (long place : places) {
            for (long at = Math.max(place - 2, 0); at < Math.min(place + 3, tensor.numel()); at++) {
                int index = places.indexOf(at);
                int expected = index < 0 ? 0 : times * (base + index);
                Checks.equal("element " + at, (int) tensor.narrow(0, at, 1).toRawBytes()[0], expected);
            }
        }
    }
}
