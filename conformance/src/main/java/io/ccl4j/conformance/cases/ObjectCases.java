package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Codec;
import io.ccl4j.DType;
import io.ccl4j.ObjectGroup;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Java values travel through a codec. */
final class ObjectCases {
    private static final String TOPIC = "objects";
    private static final Codec<BigInteger> NUMBERS = Codec.of(BigInteger::toByteArray, BigInteger::new);

    private ObjectCases() {}

    static List<Case> all() {
        return List.of(
                ofValues("strings of any length", Codec.STRING, r -> "r\u00e4nk \u6607\ud83d\ude00".repeat(r)),
                ofValues("values that are all empty", Codec.STRING, _ -> ""),
                ofValues("bytes, a few MiB on one rank", Codec.BYTES, r -> bytes(r, r == 1 ? 3_000_017 : r + 1)),
                ofValues(
                        "a codec of one's own",
                        NUMBERS,
                        r -> BigInteger.valueOf(-7).pow(31 * r + 1)),
                Case.on(2, TOPIC, "the limit is reached, and one byte more is refused", ObjectCases::limit),
                Case.on(4, TOPIC, "a root is a rank of the subgroup, as for tensors", ObjectCases::subgroupRoot));
    }

    private static byte[] bytes(int seed, int count) {
        return TensorData.random(seed, DType.INT8, count).bytes();
    }

    private static <T> Case ofValues(String what, Codec<T> codec, IntFunction<T> ofRank) {
        return Case.onAll(1, TOPIC, what, rank -> {
            ObjectGroup<T> objects = rank.group().objects(codec);
            List<T> all = IntStream.range(0, rank.size()).mapToObj(ofRank).toList();
            T own = all.get(rank.id());
            same("allGather", objects.allGather(own), all);
            for (int root = 0; root < rank.size(); root++) {
                boolean isRoot = rank.id() == root;
                same("broadcast", List.of(objects.broadcast(isRoot ? own : null, root)), List.of(all.get(root)));
                same("gather", objects.gather(own, root), isRoot ? all : List.of());
                same("scatter", List.of(objects.scatter(isRoot ? all : List.of(), root)), List.of(own));
                if (isRoot && root > 0) {
                    objects.send(own, 0);
                    same("recv with a tag", List.of(objects.recv(0, 4)), List.of(own));
                } else if (rank.id() == 0 && root > 0) {
                    objects.send(objects.recv(root), root, 4);
                }
            }
            Fixtures.stillWorks(rank, rank.group());
        });
    }

    private static void same(String call, List<?> actual, List<?> expected) {
        equal("the number of values from " + call, actual.size(), expected.size());
        for (int i = 0; i < actual.size(); i++) {
            check(Objects.deepEquals(actual.get(i), expected.get(i)), "value " + i + " from " + call + " is wrong");
        }
    }

    private static void limit(RankContext rank) {
        ObjectGroup<byte[]> objects = rank.group().objects(Codec.BYTES);
        byte[] most = bytes(0, ObjectGroup.MAX_BYTES);
        if (rank.id() == 0) {
            byte[] tooMuch = Arrays.copyOf(most, most.length + 1);
            refused(() -> objects.send(tooMuch, 1));
            refused(() -> objects.broadcast(tooMuch, 0));
            refused(() -> objects.allGather(tooMuch));
            refused(() -> objects.gather(tooMuch, 1));
            refused(() -> objects.scatter(List.of(most, tooMuch), 0));
            refused(() -> objects.scatter(List.of(most), 0));
        }
        same("broadcast", List.of(objects.broadcast(rank.id() == 0 ? most : null, 0)), List.of(most));
    }

    private static void subgroupRoot(RankContext rank) {
        if (rank.id() < 2) return;
        try (ProcessGroup pair = rank.group().newGroup(2, 3)) {
            ObjectGroup<String> objects = pair.objects(Codec.STRING);
            List<String> values = rank.id() == 3 ? List.of("for 2", "for 3") : List.of();
            equal("the object", objects.scatter(values, 1), "for " + rank.id());
            Tensor out = rank.output(TensorData.of(INT32, rank.id()), PLAIN);
            List<Tensor> in = rank.id() == 3 ? Fixtures.rows(rank.input(TensorData.of(INT32, 2, 3), PLAIN)) : List.of();
            pair.scatter(out, in, 1);

            refused(() -> objects.scatter(values, 3), "[2, 3]");
            refused(() -> pair.scatter(out, in, 3), "[2, 3]");
            Fixtures.stillWorks(rank, pair);
        }
    }
}
