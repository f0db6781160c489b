package io.ccl4j.mesh;

import io.ccl4j.Codec;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Checks that the ranks of a grid describe the same thing. The words travel over host links, along one dimension after
 * another, so no device takes part, and all ranks learn of a mismatch or none does.
 */
final class Agreement {
    private Agreement() {}

    /**
     * Throws {@link MismatchException} unless all ranks have the same words. The groups stay usable.
     *
     * @param groups this rank's group in each dimension
     */
    static void require(List<ProcessGroup> groups, String words, String complaint) {
        String own = words.replace('\n', ' ');
        if (gather(groups, own, Stream::distinct).size() == 1) return;
        List<String> all = gather(groups, own, UnaryOperator.identity());
        Map<String, List<Integer>> camps = IntStream.range(0, all.size())
                .boxed()
                .collect(Collectors.groupingBy(all::get, LinkedHashMap::new, Collectors.toList()));
        List<Integer> odd = camps.values().stream()
                .filter(ranks -> ranks.size() <= all.size() / 2)
                .flatMap(List::stream)
                .toList();
        throw new MismatchException(
                camps.entrySet().stream()
                        .map(camp -> camp.getKey() + " on ranks " + camp.getValue())
                        .collect(Collectors.joining("; ", complaint + ": ", "")),
                odd);
    }

    /** Every rank's line in row-major order, less those that {@code thin} drops on the way. */
    private static List<String> gather(List<ProcessGroup> groups, String own, UnaryOperator<Stream<String>> thin) {
        List<String> known = List.of(own);
        for (ProcessGroup group : groups.reversed()) {
            List<String> heard = group.objects(Codec.STRING).allGather(String.join("\n", known));
            known = thin.apply(heard.stream().flatMap(lines -> Arrays.stream(lines.split("\n"))))
                    .toList();
        }
        return known;
    }
}
