package io.ccl4j.internal.group;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.bootstrap.Bootstrap;
import io.ccl4j.internal.bootstrap.PeerInfo;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.ProgressThread;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.transport.link.Endpoint;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What all the groups of one rank share, from init until the last group and the last shared tensor are closed. */
final class Job implements AutoCloseable {
    private final int rank;
    private final List<PeerInfo> peers;
    private final List<String> hosts;
    private final Endpoint endpoint;
    private final boolean isGrown;
    private final Clock clock;
    private final ProgressThread progressThread;
    private final AtomicInteger references = new AtomicInteger(1);

    // These are set during init, if the other ranks are not ccl4j's.
    private volatile @Nullable ForeignJob foreign;
    private volatile Runnable closeLast = () -> {};

    Job(Bootstrap.Joined joined, Clock clock) {
        this.clock = clock;
        rank = joined.rank();
        peers = joined.peers();
        hosts = PeerInfo.networkHosts(peers);
        endpoint = joined.endpoint();
        isGrown = joined.isGrown();
        progressThread = new ProgressThread(rank, clock);
    }

    Members world() {
        return Members.world(rank, hosts);
    }

    String hostOf(int worldRank) {
        return hosts.get(worldRank);
    }

    PeerInfo peer(int worldRank) {
        return peers.get(worldRank);
    }

    String backendOf(Members members, int member) {
        return peer(members.worldRank(member)).backend();
    }

    boolean isOnOneMachine(Members members) {
        for (int member = 0; member < members.size(); member++) {
            if (!peer(members.worldRank(member)).machine().equals(peer(rank).machine())) return false;
        }
        return true;
    }

    void setForeign(ForeignJob joined) {
        foreign = joined;
    }

    ForeignJob foreign() {
        return Objects.requireNonNull(foreign);
    }

    void closeLast(Runnable action) {
        closeLast = action;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    LinkControlPlane openLinks(Members members, GroupSettings settings) {
        return new LinkControlPlane(endpoint, members, settings.timeout(), clock);
    }

    OperationTracker track(ControlPlane control, GroupSettings settings, Recorder recorder) {
        return new OperationTracker(control, settings, progressThread, recorder, clock);
    }

    /** The device that this rank was told to use, or the one that it alone sees, or else its position among the ranks of its host. */
    int device(int deviceCount) {
        PeerInfo own = peers.get(rank);
        int device = deviceOf(own);
        if (deviceCount == 1
                && !own.isDeviceNamed()
                && peers.stream().filter(own::seesDevicesOf).count() == 1) device = 0;
        if (device >= deviceCount) {
            throw new IllegalArgumentException("rank " + rank + " would use device " + device + ", but sees only "
                    + deviceCount + "; start fewer ranks on this host, or choose with " + Options.DEVICE);
        }
        for (PeerInfo other : peers) {
            if (other.rank() == rank || !other.backend().equals(own.backend())) continue;
            if (other.process().equals(own.process()) && deviceOf(other) == device) {
                throw new MismatchException(
                        "init: ranks " + rank + " and " + other.rank() + " both use device " + device
                                + ", but each needs its own",
                        List.of(rank, other.rank()));
            }
            if (areOnOneDevice(own, other)) {
                List<Integer> ranks = List.of(Math.min(rank, other.rank()), Math.max(rank, other.rank()));
                throw new MismatchException(
                        "init: ranks " + ranks.getFirst() + " and " + ranks.getLast()
                                + " are on the same device, which is device " + device
                                + " here, but each needs its own. Check " + Options.LOCAL_RANK + ", " + Options.DEVICE
                                + " and the devices that each process sees",
                        ranks);
            }
        }
        return device;
    }

    /** A rank that was told no device has given the id of its first, which it takes only if it comes first on its host. */
    private boolean areOnOneDevice(PeerInfo one, PeerInfo other) {
        return !one.deviceId().isEmpty()
                && one.deviceId().equals(other.deviceId())
                && one.machine().equals(other.machine())
                && (one.device() >= 0 || deviceOf(one) == 0)
                && (other.device() >= 0 || deviceOf(other) == 0);
    }

    int deviceOf(PeerInfo peer) {
        if (peer.isDeviceNamed() || isGrown) return peer.device();
        int position = 0;
        boolean hostIsMixed = false;
        for (PeerInfo other : peers) {
            if (!other.sharesHostWith(peer)) continue;
            if (!other.backend().equals(peer.backend())) hostIsMixed = true;
            else if (other.rank() < peer.rank()) position++;
        }
        // A local rank counts the ranks of every backend, so on a mixed host it is no device's number.
        return peer.device() >= 0 && !hostIsMixed ? peer.device() : position;
    }

    /** Keeps the job open until one more {@link #close()}, for something that may outlive the world. */
    void retain() {
        if (references.getAndUpdate(now -> now == 0 ? 0 : now + 1) == 0)
            throw new IllegalStateException("the group is closed");
    }

    @Override
    public void close() {
        if (references.decrementAndGet() != 0) return;
        progressThread.close();
        Optional.ofNullable(foreign).ifPresent(ForeignJob::close);
        closeLast.run();
        endpoint.close();
    }
}
