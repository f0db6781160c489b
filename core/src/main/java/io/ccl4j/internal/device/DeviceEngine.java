package io.ccl4j.internal.device;

import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.PointToPoint;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Consensus;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs one group's calls on an accelerator, as steps in the device's launch queue. */
public final class DeviceEngine implements Engine {

    private final Accelerator device;
    private final CommunicatorFactory factory;
    private final Operations group;
    private final Peers peers;
    private final boolean checked;
    private final List<Integer> others;
    private final Channel whole;
    private final Map<Integer, Channel> pairs = new ConcurrentHashMap<>();
    private final Teardown teardown;
    private volatile boolean used;

    public DeviceEngine(Accelerator device, CommunicatorFactory factory, Operations group) {
        this.device = device;
        this.factory = factory;
        this.group = group;
        this.peers = group.peers();
        this.checked = group.isChecked();
        teardown = new Teardown(device, group, () -> channels().toList());
        others = IntStream.range(0, peers.size())
                .filter(rank -> rank != peers.rank())
                .boxed()
                .toList();
        whole = new Channel(
                device, factory, group, IntStream.range(0, peers.size()).boxed().toList(), false);
    }

    @Override
    public Map<String, String> sharedSettings() {
        return factory.sharedSettings();
    }

    @Override
    public void attach() {
        device.health.add(group);
    }

    /** Without pairs, a first send would need every rank of the group, so their communicator is made now. */
    @Override
    public void open() {
        if (factory.usesPairs() || peers.size() == 1) return;
        var meeting = new Meeting(others, () -> Consensus.on(Terms.of("connect"), peers), true);
        var ticket = group.setUpTicket("making the communicator");
        group.run(ticket, operation -> submit(meeting, operation, true));
    }

    /**
     * A batch takes its peers in ascending {@code rank XOR peer}. Both ranks of a pair give it the same number, so the
     * lowest unfinished pair is always at the head of both queues, and no cycle can form.
     */
    @Override
    public Execution start(PointToPoint call, Operation operation) {
        if (call.transfers().size() == 1) return submit(List.of(step(call.transfers(), call.batched(), operation)));
        Map<Integer, List<Transfer>> parts = new TreeMap<>();
        for (Transfer transfer : call.transfers()) {
            int place = call.batched() ? peers.rank() ^ transfer.peer() : parts.size();
            parts.computeIfAbsent(place, _ -> new ArrayList<>()).add(transfer);
        }
        return submit(parts.values().stream()
                .map(part -> step(part, call.batched(), operation))
                .toList());
    }

    @Override
    public Execution start(Parcel call, Operation operation) {
        Channel channel = channelTo(call.peer());
        var primitive = new ParcelTransfers(peers, call, operation, channel.rankOf(call.peer()));
        return submit(List.of(new Step(device, channel, primitive, operation, checked)));
    }

    @Override
    public Execution start(Collective call, Operation operation) {
        return submit(new DeviceCollective(device.driver, peers, others, call), operation, checked);
    }

    @Override
    public Execution meet(Supplier<Task> messages, Operation operation) {
        return submit(new Meeting(others, messages, false), operation, true);
    }

    @Override
    public long reservedBytes() {
        return channels().mapToLong(Channel::reservedBytes).sum();
    }

    @Override
    public long reservedBytes(int peer) {
        Channel pair = pairs.get(peer);
        return pair == null ? 0 : pair.reservedBytes();
    }

    @Override
    public void close() {
        if (used) teardown.await();
        device.health.remove(group);
    }

    private Stream<Channel> channels() {
        return Stream.concat(pairs.values().stream(), Stream.of(whole));
    }

    private Execution submit(Primitive ofAll, Operation operation, boolean agreeFirst) {
        return submit(List.of(new Step(device, whole, ofAll, operation, agreeFirst)));
    }

    private Step step(List<Transfer> withOnePeer, boolean batched, Operation operation) {
        int peer = withOnePeer.get(0).peer();
        Channel channel = channelTo(peer);
        return new Step(
                device,
                channel,
                new PeerTransfers(peers, withOnePeer, batched, channel.rankOf(peer)),
                operation,
                checked);
    }

    private Channel channelTo(int peer) {
        if (!factory.usesPairs()) return whole;
        Channel known = pairs.get(peer);
        return known != null ? known : pairs.computeIfAbsent(peer, this::pair);
    }

    private Channel pair(int peer) {
        List<Integer> members = List.of(Math.min(peer, peers.rank()), Math.max(peer, peers.rank()));
        return new Channel(device, factory, group, members, true);
    }

    private Execution submit(List<Step> steps) {
        if (!used) used = true;
        device.queue.add(steps);
        return new Steps(device.queue, teardown, steps, Task.all(steps));
    }

    private record Steps(LaunchQueue queue, Teardown teardown, List<Step> steps, Task all) implements Execution {
        @Override
        public boolean canAdvanceHere() {
            return !Thread.currentThread().isVirtual();
        }

        @Override
        public Progress advance() {
            if (!canAdvanceHere()) return Progress.IDLE;
            boolean launched = queue.advance();
            Progress progress = all.advance();
            return launched && progress == Progress.IDLE ? Progress.MOVED : progress;
        }

        /** Later steps have not looked for their peers yet, so those are not to blame. */
        @Override
        public List<Integer> awaited() {
            return steps.stream()
                    .filter(step -> !step.hasSucceeded())
                    .findFirst()
                    .map(Step::awaited)
                    .orElse(List.of());
        }

        @Override
        public void abandon() {
            boolean launched = false;
            for (Step step : steps) launched |= step.abandon();
            // Not left until close, since a stuck launch holds up every group on the device.
            if (launched) teardown.start();
        }

        @Override
        public boolean tryDelay(long stream) {
            if (!steps.stream().allMatch(Step::isOnStream)) return false;
            return PlatformThreads.call(() -> {
                steps.forEach(step -> step.delay(stream));
                return true;
            });
        }

        @Override
        public String advice() {
            if (steps.stream().anyMatch(Step::isLaunched)) return ", inside the vendor's library";
            return ". A device starts its calls in the order of submission, each once its peers have reached it;"
                    + " sends and receives that depend on each other belong in one batch()";
        }
    }
}
