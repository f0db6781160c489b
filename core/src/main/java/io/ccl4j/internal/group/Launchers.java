package io.ccl4j.internal.group;

import static io.ccl4j.internal.group.Options.LOCAL_RANK;
import static io.ccl4j.internal.group.Options.LOCAL_SIZE;
import static io.ccl4j.internal.group.Options.MASTER_ADDR;
import static io.ccl4j.internal.group.Options.MASTER_PORT;
import static io.ccl4j.internal.group.Options.RANK;
import static io.ccl4j.internal.group.Options.SIZE;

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
 * <p>Rank and size come from the innermost launcher. One further out that gives the same two has started the very same
 * processes, and fills in what the inner one does not say.
 */
final class Launchers {
    /** PyTorch's. */
    private static final int USUAL_PORT = 29_500;

    /** A job's own port is in this range, which is below the ports that Linux gives to outgoing connections. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORTS = 9_000;

    /** A rank and size, and the variables that they came from. */
    private record Seat(int rank, int size, String source) {
        boolean isSameAs(Seat other) {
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
        return new Launchers(settings, ofProgram).translate();
    }

    private Map<String, String> translate() {
        boolean isSpeltOut = settings.has(RANK) && settings.has(SIZE);
        // torchrun and "ccl4j run" say it all, whatever has started them.
        if (isSpeltOut && Stream.of(LOCAL_RANK, MASTER_ADDR, MASTER_PORT).allMatch(settings::has)) return Map.of();
        List<Launcher> present = Stream.of(Launcher.values())
                .filter(launcher -> settings.has(launcher.rankName()))
                .toList();
        if (present.isEmpty()) {
            if (!settings.has(SIZE)) refuseSizeWithoutRank();
            return Map.of();
        }
        Seat seat = isSpeltOut ? speltOut(present) : innermost(present.getFirst());
        List<Launcher> agreeing = present.stream()
                .filter(launcher -> settings.has(launcher.sizeName(settings)))
                .filter(launcher -> gives(launcher, seat))
                .toList();
        return agreeing.isEmpty() ? Map.of() : describe(seat, agreeing);
    }

    private void refuseSizeWithoutRank() {
        for (Launcher launcher : Launcher.values()) {
            String size = launcher.sizeName(settings);
            if (!settings.has(size)) continue;
            throw new IllegalArgumentException(settings.quote(size) + " is set, but " + launcher.rankName() + " is not"
                    + (launcher == Launcher.SLURM ? "; start the ranks with srun" : "; give each rank its own"));
        }
    }

    /** Variables that a shell still had would make each process a job of its own, or all of them the same rank. */
    private Seat speltOut(List<Launcher> present) {
        Seat seat = seat(RANK, SIZE);
        if (settings.has(LOCAL_RANK)) return seat;
        present.stream()
                .filter(launcher -> launcher.hasCounted(settings))
                .findFirst()
                .map(this::seat)
                .filter(outer -> outer.size() >= seat.size() && !outer.isSameAs(seat))
                .ifPresent(outer -> {
                    throw new IllegalArgumentException(seat.source() + " contradict the launcher's " + outer.source()
                            + ". Unset the first two, or, if a script of yours numbers the ranks, set " + LOCAL_RANK
                            + " too");
                });
        return seat;
    }

    private Seat innermost(Launcher launcher) {
        Seat seat = seat(launcher);
        checkAlike(RANK, seat.rank(), seat, "unset it");
        checkAlike(SIZE, seat.size(), seat, "unset it");
        OptionalInt local = launcher.localRank(settings);
        if (local.isPresent() && launcher != Launcher.ASCEND_SCRIPT && !ofProgram.has(LOCAL_RANK)) {
            checkAlike(LOCAL_RANK, local.getAsInt(), seat, "unset it, and choose a device with " + Options.DEVICE);
        }
        return seat;
    }

    private void checkAlike(String name, int expected, Seat seat, String advice) {
        if (settings.number(name, 0, Integer.MAX_VALUE).orElse(expected) == expected) return;
        throw new IllegalArgumentException(settings.quote(name) + " contradicts the launcher, which makes it "
                + expected + " (" + seat.source() + "); " + advice);
    }

    private boolean gives(Launcher launcher, Seat seat) {
        return settings.number(launcher.rankName(), 0, Integer.MAX_VALUE).equals(OptionalInt.of(seat.rank()))
                && settings.number(launcher.sizeName(settings), 1, Integer.MAX_VALUE)
                        .equals(OptionalInt.of(seat.size()));
    }

    private Seat seat(Launcher launcher) {
        return seat(launcher.rankName(), launcher.sizeName(settings));
    }

    private Seat seat(String rankName, String sizeName) {
        int size = settings.number(sizeName, 1, Integer.MAX_VALUE)
                .orElseThrow(() -> new IllegalArgumentException(settings.quote(rankName) + " is set, but " + sizeName
                        + " is not; set it to the number of ranks"));
        int rank = settings.number(rankName, 0, size - 1).orElseThrow();
        return new Seat(rank, size, settings.quote(rankName) + " and " + settings.quote(sizeName));
    }

    private Map<String, String> describe(Seat seat, List<Launcher> launchers) {
        Map<String, String> values = new HashMap<>();
        values.put(RANK, String.valueOf(seat.rank()));
        values.put(SIZE, String.valueOf(seat.size()));
        Optional<Integer> localSize = first(launchers, launcher -> boxed(launcher.localSize(settings)));
        localSize.ifPresent(size -> values.put(LOCAL_SIZE, size.toString()));
        first(launchers, launcher -> boxed(launcher.localRank(settings)))
                .ifPresent(rank -> values.put(LOCAL_RANK, rank.toString()));
        if (!settings.has(MASTER_ADDR)) {
            Optional<String> master = localSize.equals(Optional.of(seat.size()))
                    ? Optional.of(settings.ownHost())
                    : first(launchers, launcher -> launcher.firstHost(settings));
            master.ifPresent(host -> values.put(MASTER_ADDR, host));
        }
        int port = first(launchers, launcher -> launcher.job(settings))
                .map(job -> FIRST_PORT + Math.floorMod(job.hashCode(), PORTS))
                .orElse(USUAL_PORT);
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
