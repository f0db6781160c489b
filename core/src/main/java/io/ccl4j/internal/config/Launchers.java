package io.ccl4j.internal.config;

import static io.ccl4j.internal.config.Options.LOCAL_RANK;
import static io.ccl4j.internal.config.Options.LOCAL_SIZE;
import static io.ccl4j.internal.config.Options.MASTER_ADDR;
import static io.ccl4j.internal.config.Options.MASTER_PORT;
import static io.ccl4j.internal.config.Options.RANK;
import static io.ccl4j.internal.config.Options.SIZE;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Translates what a {@link Launcher} says into {@code RANK} and the rest, so that nothing else knows of launchers.
 *
 * <p>Rank and size come from the innermost launcher. An outer launcher that gives the same rank and size has started
 * the same processes, and supplies the settings that the inner one lacks.
 */
final class Launchers {

    /** A job's own port is in this range, which is below the ports that Linux gives to outgoing connections. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 9_000;

    /** A rank and size, and the variables that they came from. */
    private record RankAndSize(int rank, int size, String source) {
        boolean isSameAs(RankAndSize other) {
            return rank == other.rank && size == other.size;
        }
    }

    private final Options settings;
    private final Options ofProgram;

    private Launchers(Options settings, Options ofProgram) {
        this.settings = settings;
        this.ofProgram = ofProgram;
    }

    /**
     * The settings that the launchers give, for those that are not set.
     *
     * @param ofProgram the part of {@code settings} that came from options
     */
    static Map<String, String> defaults(Options settings, Options ofProgram) {
        // A program that numbers its own ranks may run under anything, as Spark's tasks do under Slurm.
        if (ofProgram.has(RANK) && ofProgram.has(SIZE)) return Map.of();
        Map<String, String> ofPod = ofOnlyRankInPod(settings);
        Map<String, String> defaults = new HashMap<>(new Launchers(settings.orElse(ofPod), ofProgram).translate());
        defaults.putAll(ofPod);
        return defaults;
    }

    /** The settings of a JVM that an operator has started itself, with no launcher or script in between. */
    private static Map<String, String> ofOnlyRankInPod(Options settings) {
        boolean hasLauncher = Stream.of(Launcher.values())
                .anyMatch(launcher -> launcher != Launcher.KUBERNETES && settings.has(launcher.rankName()));
        boolean hasLocalRank =
                settings.get(LOCAL_RANK).filter(text -> !text.contains(",")).isPresent();
        Pods pods = hasLauncher || hasLocalRank ? null : Pods.of(settings).orElse(null);
        if (pods == null || pods.index().isEmpty()) return Map.of();
        String each = pods.ranksEach().orElse("1");
        if (each.matches("\\d+") && !each.equals("1")) {
            throw new IllegalArgumentException("this pod is meant to run " + each + " ranks, but its variables ("
                    + pods.source() + ") describe the pod and not this process. Start the program with \"ccl4j run\","
                    + " which reads them; or, if a script of yours numbers the ranks, set " + LOCAL_RANK + " too");
        }
        Map<String, String> values = new HashMap<>();
        values.put(RANK, String.valueOf(pods.index().getAsInt()));
        values.put(SIZE, String.valueOf(pods.count()));
        values.put(LOCAL_SIZE, "1");
        values.put(MASTER_PORT, String.valueOf(pods.port()));
        pods.master().ifPresent(host -> values.put(MASTER_ADDR, host));
        return values;
    }

    private Map<String, String> translate() {
        boolean isExplicit = settings.has(RANK) && settings.has(SIZE);
        // torchrun and "ccl4j run" set every variable, so a launcher that started them has nothing to add.
        if (isExplicit && Stream.of(LOCAL_RANK, MASTER_ADDR, MASTER_PORT).allMatch(settings::has)) return Map.of();
        List<Launcher> present = Stream.of(Launcher.values())
                .filter(launcher -> settings.has(launcher.rankName()))
                .toList();
        if (present.isEmpty()) {
            if (!settings.has(SIZE)) refuseSizeWithoutRank();
            return Map.of();
        }
        RankAndSize place = isExplicit ? explicit(present) : innermost(present.getFirst());
        List<Launcher> agreeing = present.stream()
                .filter(launcher -> settings.has(launcher.sizeName(settings)))
                .filter(launcher -> gives(launcher, place))
                // A batch script's children inherit its SLURM_PROCID=0, which would agree with rank 0 alone.
                .filter(launcher -> launcher != Launcher.SLURM
                        || launcher.givesRankAndSize(settings)
                        || (!isExplicit && launcher == present.getFirst()))
                .toList();
        return agreeing.isEmpty() ? Map.of() : describe(place, agreeing);
    }

    private void refuseSizeWithoutRank() {
        for (Launcher launcher : Launcher.values()) {
            String size = launcher.sizeName(settings);
            if (!settings.has(size)) continue;
            throw new IllegalArgumentException(settings.quote(size) + " is set, but " + launcher.rankName() + " is not"
                    + (launcher == Launcher.SLURM ? "; start the ranks with srun" : "; give each rank its own"));
        }
    }

    /** Refuses a RANK and WORLD_SIZE left over in a shell, which would give all the launcher's processes one rank. */
    private RankAndSize explicit(List<Launcher> present) {
        RankAndSize place = rankAndSize(RANK, SIZE);
        if (settings.has(LOCAL_RANK)) return place;
        present.stream()
                .filter(launcher -> launcher.givesRankAndSize(settings))
                .findFirst()
                .map(this::rankAndSize)
                .filter(outer -> outer.size() >= place.size() && !outer.isSameAs(place))
                .ifPresent(outer -> {
                    throw new IllegalArgumentException(place.source() + " contradict the launcher's " + outer.source()
                            + ". Unset the first two, or, if a script of yours numbers the ranks, set " + LOCAL_RANK
                            + " too");
                });
        return place;
    }

    private RankAndSize innermost(Launcher launcher) {
        RankAndSize place = rankAndSize(launcher);
        checkAlike(RANK, place.rank(), place, "unset it");
        checkAlike(SIZE, place.size(), place, "unset it");
        OptionalInt local = launcher.localRank(settings);
        if (local.isPresent() && launcher != Launcher.ASCEND_SCRIPT && !ofProgram.has(LOCAL_RANK)) {
            checkAlike(LOCAL_RANK, local.getAsInt(), place, "unset it, and choose a device with " + Options.DEVICE);
        }
        return place;
    }

    private void checkAlike(String name, int expected, RankAndSize place, String advice) {
        if (settings.number(name, 0, Integer.MAX_VALUE).orElse(expected) == expected) return;
        throw new IllegalArgumentException(settings.quote(name) + " contradicts the launcher, which makes it "
                + expected + " (" + place.source() + "); " + advice);
    }

    private boolean gives(Launcher launcher, RankAndSize place) {
        return settings.number(launcher.rankName(), 0, Integer.MAX_VALUE).equals(OptionalInt.of(place.rank()))
                && settings.number(launcher.sizeName(settings), 1, Integer.MAX_VALUE)
                        .equals(OptionalInt.of(place.size()));
    }

    private RankAndSize rankAndSize(Launcher launcher) {
        return rankAndSize(launcher.rankName(), launcher.sizeName(settings));
    }

    private RankAndSize rankAndSize(String rankName, String sizeName) {
        int size = settings.number(sizeName, 1, Integer.MAX_VALUE)
                .orElseThrow(() -> new IllegalArgumentException(settings.quote(rankName) + " is set, but " + sizeName
                        + " is not; set it to the number of ranks"));
        int rank = settings.number(rankName, 0, size - 1).orElseThrow();
        return new RankAndSize(rank, size, settings.quote(rankName) + " and " + settings.quote(sizeName));
    }

    private Map<String, String> describe(RankAndSize place, List<Launcher> launchers) {
        Map<String, String> values = new HashMap<>();
        values.put(RANK, String.valueOf(place.rank()));
        values.put(SIZE, String.valueOf(place.size()));
        Optional<Integer> localSize = first(launchers, launcher -> boxed(launcher.localSize(settings)));
        localSize.ifPresent(size -> values.put(LOCAL_SIZE, size.toString()));
        first(launchers, launcher -> boxed(launcher.localRank(settings)))
                .ifPresent(rank -> values.put(LOCAL_RANK, rank.toString()));
        if (!settings.has(MASTER_ADDR)) {
            Optional<String> master = localSize.equals(Optional.of(place.size()))
                    ? Optional.of(settings.ownHost())
                    : first(launchers, launcher -> launcher.firstHost(settings))
                            .or(() -> first(launchers, launcher -> launcher.likelyFirstHost(settings)));
            master.ifPresent(host -> values.put(MASTER_ADDR, host));
        }
        if (settings.has(MASTER_PORT)) return values;
        int port = first(launchers, launcher -> launcher.job(settings))
                .map(job -> FIRST_PORT + Math.floorMod(job.hashCode(), PORTS))
                .orElse(Options.USUAL_PORT);
        values.put(MASTER_PORT, String.valueOf(port));
        return values;
    }

    private static <T> Optional<T> first(List<Launcher> launchers, Function<Launcher, Optional<T>> question) {
        return launchers.stream().map(question).flatMap(Optional::stream).findFirst();
    }

    private static Optional<Integer> boxed(OptionalInt number) {
        return number.stream().boxed().findFirst();
    }
}
