package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rank 0's part in growing a group: it takes newcomers off the {@link WaitingList}, and gives each its place. */
public final class Recruiter {
    /** A rank, and the device that it uses. */
    public record Seat(PeerInfo peer, int device) {}

    /**
     * How long a proper newcomer may take to replace a refused one, if the list was long enough at first. The count has
     * then probably come from {@code waitingToJoin}, and the group stands still for somebody who will never come.
     */
    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(30);

    private final StoreClient store;
    private final Options options;
    private final WaitingList list;
    private List<SignedRecord> chosen = List.of();
    private int refused;

    public Recruiter(StoreClient store, Options options) {
        this.store = store;
        this.options = options;
        list = new WaitingList(store, options.secret());
    }

    /**
     * Waits for this many live newcomers, and takes those that have waited longest. At the timeout it takes none.
     *
     * @param check is run now and then, and throws to end the wait
     */
    public void choose(int count, Runnable check) throws IOException {
        long start = System.nanoTime();
        int admissible = admissible().size();
        boolean countsRefused = admissible < count && admissible + refused >= count;
        Duration limit =
                countsRefused && AFTER_REFUSAL.compareTo(options.timeout()) < 0 ? AFTER_REFUSAL : options.timeout();
        long deadline = start + limit.toNanos();
        while (true) {
            boolean isLastLook = RendezvousStore.isPast(deadline);
            List<SignedRecord> waiting = admissible();
            if (waiting.size() >= count) waiting = list.alive(waiting);
            if (waiting.size() >= count && list.take(WaitingList.nonces(waiting.subList(0, count)))) {
                chosen = waiting.subList(0, count);
                return;
            }
            if (isLastLook) throw timedOut(limit, Math.min(waiting.size(), count - 1), count);
            check.run();
            RendezvousStore.pause(RendezvousStore.LONGEST_PAUSE_MILLIS);
        }
    }

    /** Invites those that were chosen, to the group in which rank 0 has the place {@code own}. */
    public void invite(Invitation own, List<Seat> members) throws IOException {
        List<PeerInfo> newcomers =
                chosen.stream().map(entry -> PeerInfo.parse(entry.text())).toList();
        int[] devices = devicesOf(newcomers, members);
        for (int i = 0; i < devices.length; i++) {
            Invitation place =
                    own.forRank(own.oldSize() + i, devices[i], newcomers.get(i).isDeviceNamed());
            list.answer(chosen.get(i).id(), place.toLine());
        }
    }

    /**
     * A newcomer has the device that it names, or that of its local rank unless another rank is sure to have that one.
     * Any other gets the first that no rank of its host and backend has, such as that of a rank that has died. So does
     * one on a host with several backends, where a local rank is no device's number.
     */
    private static int[] devicesOf(List<PeerInfo> newcomers, List<Seat> members) {
        List<Seat> seats = new ArrayList<>(members);
        List<PeerInfo> all = Stream.concat(members.stream().map(Seat::peer), newcomers.stream())
                .toList();
        int[] devices = new int[newcomers.size()];
        for (int i = 0; i < devices.length; i++) {
            PeerInfo peer = newcomers.get(i);
            boolean isTaken =
                    seats.stream().anyMatch(seat -> seat.device() == peer.device() && peer.seesDevicesOf(seat.peer()));
            boolean hostIsMixed = all.stream()
                    .anyMatch(other ->
                            peer.sharesHostWith(other) && !peer.backend().equals(other.backend()));
            devices[i] = (isTaken || hostIsMixed) && !peer.isDeviceNamed() ? -1 : peer.device();
            if (devices[i] >= 0) seats.add(new Seat(peer, devices[i]));
        }
        for (int i = 0; i < devices.length; i++) {
            if (devices[i] >= 0) continue;
            PeerInfo peer = newcomers.get(i);
            IntPredicate isFree = device -> seats.stream()
                    .noneMatch(seat -> seat.device() == device
                            && peer.sharesHostWith(seat.peer())
                            && peer.backend().equals(seat.peer().backend()));
            devices[i] = IntStream.rangeClosed(0, seats.size())
                    .filter(isFree)
                    .findFirst()
                    .orElseThrow();
            seats.add(new Seat(peer, devices[i]));
        }
        return devices;
    }

    /** Refuses the newcomers that have another secret or version, and returns the rest. */
    private List<SignedRecord> admissible() throws IOException {
        List<SignedRecord> valid = new ArrayList<>();
        for (SignedRecord entry : list.entries()) {
            if (entry.isValid() && isReadable(entry)) valid.add(entry);
            else if (list.take(Set.of(entry.id())) && !entry.isValid()) refuse(entry);
        }
        return valid;
    }

    /** Without a secret, anyone can write a valid line. */
    private static boolean isReadable(SignedRecord entry) {
        try {
            var _ = PeerInfo.parse(entry.text());
            return true;
        } catch (CclException junk) {
            return false;
        }
    }

    /** The newcomer can no more verify this answer than its entry could be verified here, which tells it why. */
    private void refuse(SignedRecord entry) throws IOException {
        list.answer(entry.id(), "");
        if (refused++ == 0) Log.log(Level.WARNING, "grow: a newcomer was refused " + whyRefused(), null);
    }

    private static String whyRefused() {
        return "for having another " + Options.SECRET + " or version of ccl4j";
    }

    private CclTimeoutException timedOut(Duration limit, int came, int count) {
        return new CclTimeoutException(
                "grow timed out after " + ErrorText.duration(limit) + ": " + came + " of "
                        + ErrorText.count(count, "newcomer") + " came to " + store
                        + (refused == 0 ? "" : ", beside " + refused + " refused " + whyRefused()),
                List.of());
    }
}
