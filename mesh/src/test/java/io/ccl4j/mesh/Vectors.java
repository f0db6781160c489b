package io.ccl4j.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.GsonBuilder;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Results recorded from PyTorch's DTensor. The file's notes say how. */
@SuppressWarnings("ArrayRecordComponent")
public record Vectors(List<Shapes> localShape, List<Redistribution> redistribute, List<Operator> ops) {
    public static final Vectors PYTORCH = load();

    public record Shapes(int[] mesh, long[] shape, List<String> placements, long[][] localShapes, long[][] offsets) {}

    public record Redistribution(
            int[] mesh, long[] shape, List<String> src, List<String> dst, Map<String, Long> collectives, String error) {
        Map<CollectiveCounter.Kind, Long> counts() {
            return collectives.entrySet().stream()
                    .collect(Collectors.toMap(
                            entry -> CollectiveCounter.Kind.valueOf(
                                    entry.getKey().toUpperCase(Locale.ROOT)),
                            Map.Entry::getValue));
        }

        @Override
        public String toString() {
            return Arrays.toString(shape) + " from " + src + " to " + dst;
        }
    }

    public record Operator(
            String op,
            int[] mesh,
            long[][] shapes,
            List<String> inputs,
            Integer dim,
            String output,
            int count,
            boolean refusedDefault,
            boolean refusedStrict) {
        @Override
        public String toString() {
            return op + " of " + Arrays.deepToString(shapes) + " as " + inputs + (dim == null ? "" : " over " + dim);
        }
    }

    public static Placement placement(String name) {
        return switch (name) {
            case "R" -> Placement.replicate();
            case "P" -> Placement.partial();
            default -> Placement.shard(Integer.parseInt(name.substring(1)));
        };
    }

    static List<Placement> placements(List<String> names) {
        return names.stream().map(Vectors::placement).toList();
    }

    private static Vectors load() {
        try (var reader = new InputStreamReader(Vectors.class.getResourceAsStream("/sharding-vectors.json"), UTF_8)) {
            return new GsonBuilder()
                    .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
                    .create()
                    .fromJson(reader, Vectors.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
