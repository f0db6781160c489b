package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.bootstrap.Invitation;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.config.Protocols;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.internal.status.ProcessStatus;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.store.StoreClient;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The ways in which a group comes about: as the world, as a subgroup, from survivors, or with newcomers. */
public final class Groups {
    private Groups() {}

    public static Group world(Options options, @Nullable StoreClient store, Clock clock) {
        var backend = ConfiguredBackend.ofWorld(options);
        var _ = GroupSettings.of(options);
        try (var _ = ProcessStatus.meeting("In init, meeting the other ranks")) {
            Job job = backend.join(options.forBackend(backend.name()), store, clock);
            Members everyone = job.world();
            return withoutParent(job, everyone, options, backend, new Recorder(everyone.rank()))
                    .open("init");
        }
    }

    /** Takes over one reference to the job. */
    private static Group withoutParent(
            Job job, Members members, Options options, ConfiguredBackend backend, Recorder recorder) {
        try {
            return new Group(job, null, members, options, backend, recorder);
        } catch (RuntimeException | Error e) {
            job.close();
            throw e;
        }
    }

    /** A refusal comes before the subgroup takes its id, so that a rank may call again with better arguments. */
    public static Group subgroup(Group parent, int[] ranks, Map<String, String> ownOptions) {
        parent.tracker().requireUsable();
        Options merged = parent.options.ofSubgroup(ownOptions);
        var _ = GroupSettings.of(merged);
        return parent.addSubgroup(ranks, merged, parent.backend.with(merged)).open("newGroup");
    }

    /**
     * Whatever this rank may refuse comes before the first message, so that it strands no other between the two steps.
     */
    public static Group split(Group parent, int color, int key) {
        if (color < 0) throw new IllegalArgumentException("color " + color + " is negative");
        parent.tracker().requireUsable();
        Options inherited = parent.options.ofSubgroup(Map.of());
        ConfiguredBackend configured = parent.backend.with(inherited);
        byte[] own =
                ByteBuffer.allocate(2 * Integer.BYTES).putInt(color).putInt(key).array();
        List<ByteBuffer> all = new ObjectCollectives(parent)
                .allGather("split", own).stream().map(ByteBuffer::wrap).toList();
        int[] ranks = IntStream.range(0, all.size())
                .filter(rank -> all.get(rank).getInt(0) == color)
                .boxed()
                .sorted(Comparator.comparingInt(rank -> all.get(rank).getInt(Integer.BYTES)))
                .mapToInt(Integer::intValue)
                .toArray();
        return parent.addSubgroup(ranks, inherited, configured).open("newGroup");
    }

    /** A group of the members that call this too. It has no parent, so that closing the old one leaves it open. */
    public static Group shrink(Group old) {
        try (var _ = ProcessStatus.meeting("In shrink, looking for the survivors")) {
            return shrink(old, false);
        }
    }

    private static Group shrink(Group old, boolean isRetry) {
        OperationTracker tracker = old.tracker();
        ControlPlane control = tracker.control();
        control.requirePeers("shrink");
        tracker.requireNotClosed();
        if (old.shrinking.getAndSet(true)) throw new IllegalStateException("a group can be shrunk only once");
        tracker.fail(new CclException("rank " + old.members().rank() + " has called shrink()"));
        old.job.retain();
        try {
            tracker.finishOperations(old.closingDeadline());
            // The ranks' devices need very different times to recover, so the survivors are found first.
            Task recovery = old.dispatcher().recover();
            old.checks().memory().requireNotLost();
            ConfiguredBackend configured = old.backend.with(old.options);
            Members survivors = old.members().survivors(control.findSurvivors(old.timeout()));
            old.job.retain();
            Group shrunk = withoutParent(old.job, survivors, old.options, configured, new Recorder(tracker.recorder()));
            return openOrShrink(
                    shrunk,
                    recovery,
                    !isRetry || survivors.size() < old.members().size());
        } finally {
            control.declineShrink();
            old.job.close();
        }
    }

    /**
     * A survivor may be lost before the new group is open. Some ranks may have returned that group by then, and will
     * shrink it themselves, so the others shrink it too.
     */
    private static Group openOrShrink(Group group, Task recovery, boolean mayShrink) {
        try {
            return group.meetMembers(
                    "shrink", recovery, group.timeout().plus(group.dispatcher().recoveryLimit()));
        } catch (RuntimeException | Error e) {
            try {
                if (!mayShrink || !(e instanceof PeerLostException || e instanceof CclTimeoutException)) throw e;
                Group rest = shrink(group, true);
                rest.members().passOver(group.members());
                return rest;
            } finally {
                group.close();
            }
        }
    }

    /** A new world of the members and some newcomers. It has no parent, and leaves the old group as it is. */
    public static Group grow(Group old, StoreClient store, int count) {
        old.requireOwnPeers("grow");
        OperationTracker tracker = old.tracker();
        tracker.requireUsable();
        ConfiguredBackend configured = old.backend.with(old.options);
        try (var _ = ProcessStatus.meeting("In grow, meeting the newcomers")) {
            Invitation place = new Growth(old, old.job, old.options, store).invite(count);
            return grown(place, old.options, configured, store, tracker.clock(), new Recorder(tracker.recorder()));
        }
    }

    /** A newcomer's side of {@link #grow}. */
    public static Group joining(Options options, StoreClient store, Clock clock) {
        if (Protocols.choose(options).isPresent()) {
            throw new IllegalArgumentException("join is not supported with " + options.quote(Protocol.SETTING));
        }
        var ofWorld = ConfiguredBackend.ofWorld(options);
        ConfiguredBackend configured = ofWorld.with(options);
        var _ = GroupSettings.of(options);
        try (var _ = ProcessStatus.meeting("In join, waiting for a group to grow")) {
            Invitation place = Growth.awaitInvitation(ofWorld, options, store);
            // A trace knows a rank by the number that its launcher has given it.
            int jobRank = options.number(Options.RANK, 0, Integer.MAX_VALUE).orElse(place.rank());
            return grown(place, options, configured, store, clock, new Recorder(jobRank));
        }
    }

    private static Group grown(
            Invitation place,
            Options options,
            ConfiguredBackend backend,
            StoreClient store,
            Clock clock,
            Recorder recorder) {
        Job job = backend.join(place.applyTo(options).forBackend(backend.name()), store, clock);
        Members all = job.world().grownFrom(place.oldSize(), place.generation());
        return withoutParent(job, all, options, backend, recorder).open("grow");
    }
}
