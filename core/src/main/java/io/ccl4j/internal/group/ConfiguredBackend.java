package io.ccl4j.internal.group;

import io.ccl4j.internal.bootstrap.Bootstrap;
import io.ccl4j.internal.config.Backends;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.config.Protocols;
import io.ccl4j.internal.config.RankTableFile;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.FakeControlPlane;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.dispatch.device.Accelerator;
import io.ccl4j.internal.dispatch.device.DeviceDispatcher;
import io.ccl4j.internal.dispatch.fake.FakeDispatcher;
import io.ccl4j.internal.dispatch.host.HostDispatcher;
import io.ccl4j.internal.mapped.MappedTensors;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.HostBackend;
import io.ccl4j.spi.Topology;
import io.ccl4j.transport.store.StoreClient;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A backend with a group's settings, which are read first so that a bad one is refused before anything is sent. */
interface ConfiguredBackend {
    String FAKE = "fake";

    /** A group's parts that depend on its backend. */
    record Opened(OperationTracker tracker, Dispatcher dispatcher) {}

    String name();

    /** The same backend, with the settings of a group that is made from this one. */
    ConfiguredBackend with(Options options);

    /** Meets the other ranks of the world. A store that is given stays open. */
    Job join(Options options, @Nullable StoreClient store, Clock clock);

    Memory memory(Job job);

    Opened open(Job job, Members members, GroupSettings settings, Recorder recorder);

    static ConfiguredBackend ofWorld(Options options) {
        Optional<String> name = options.get(Options.BACKEND);
        Optional<Protocol> protocol = Protocols.choose(options);
        if (name.filter(FAKE::equalsIgnoreCase).isPresent()) return new Fake();
        // A protocol refuses its settings before the backend reads them. A world of one has nobody to speak it with.
        Backends.Choice choice = Backends.choose(name);
        protocol.ifPresent(chosen -> chosen.check(choice.backend().name(), options));
        ConfiguredBackend own = of(choice, options, true);
        boolean isOwn =
                protocol.isEmpty() || Bootstrap.of(options, Options.MOST_RANKS).size() == 1;
        return isOwn ? own : new ForeignBackend(protocol.get(), own, options, true);
    }

    private static ConfiguredBackend of(Backends.Choice choice, Options options, boolean isWorld) {
        if (choice.backend() instanceof HostBackend host) return new OnHost(host, options);
        var device = (DeviceBackend) choice.backend();
        if (isWorld && device.options().contains(RankTableFile.SETTING)) {
            var _ = RankTableFile.await(options);
        }
        return new OnDevice(choice, device, PlatformThreads.call(() -> device.configure(options, isWorld)));
    }

    /** If the dispatcher cannot be made, the peers are told, so that they do not wait for this rank. */
    static Opened withDispatcher(OperationTracker tracker, Supplier<Dispatcher> dispatcher) {
        try {
            return new Opened(tracker, dispatcher.get());
        } catch (RuntimeException | Error e) {
            tracker.fail(Failures.restate("", e));
            tracker.control().close();
            throw e;
        }
    }

    record OnHost(HostBackend backend, Options options) implements ConfiguredBackend {
        @Override
        public String name() {
            return backend.name();
        }

        @Override
        public ConfiguredBackend with(Options own) {
            return new OnHost(backend, own);
        }

        @Override
        public Job join(Options own, @Nullable StoreClient store, Clock clock) {
            boolean maps = own.mapsTensors();
            var job = new Job(Bootstrap.of(own, Options.MOST_RANKS).join(store, Optional.empty()), clock);
            if (maps) job.endpoint().use(MappedTensors.INSTANCE);
            return job;
        }

        @Override
        public Memory memory(Job job) {
            return HostMemory.INSTANCE;
        }

        @Override
        public Opened open(Job job, Members members, GroupSettings settings, Recorder recorder) {
            LinkControlPlane control = job.openLinks(members, settings);
            OperationTracker tracker = job.track(control, settings, recorder);
            boolean maps = backend.reducesInRankOrder() && job.isOnOneMachine(members);
            return withDispatcher(
                    tracker, () -> new HostDispatcher(tracker, control, backend.open(control.links(), options), maps));
        }
    }

    record OnDevice(Backends.Choice choice, DeviceBackend backend, CommunicatorFactory factory)
            implements ConfiguredBackend {
        @Override
        public String name() {
            return backend.name();
        }

        @Override
        public ConfiguredBackend with(Options own) {
            return of(choice, own, false);
        }

        @Override
        public Job join(Options options, @Nullable StoreClient store, Clock clock) {
            var bootstrap = Bootstrap.of(options, Options.MOST_RANKS);
            return new Job(
                    bootstrap
                            .preferring(factory.device(bootstrap.rank(), bootstrap.size()))
                            .withDeviceIds(bootstrap.size() == 1 ? List.of() : PlatformThreads.call(backend::deviceIds))
                            .join(store, factory.firstHost()),
                    clock);
        }

        @Override
        public Memory memory(Job job) {
            return device(job).memory();
        }

        @Override
        public Opened open(Job job, Members members, GroupSettings settings, Recorder recorder) {
            OperationTracker tracker = job.track(job.openLinks(members, settings), settings, recorder);
            return withDispatcher(tracker, () -> dispatcher(job, tracker, new GroupTopology(job, members)));
        }

        DeviceDispatcher dispatcher(Job job, OperationTracker tracker, Topology topology) {
            return new DeviceDispatcher(
                    tracker,
                    device(job),
                    factory.forGroup(topology, tracker.settings().timeout()));
        }

        private Accelerator device(Job job) {
            return Accelerator.of(backend, job.device(choice.deviceCount()));
        }
    }

    /** A process that poses as one rank of any world. It has no peers, and every operation succeeds at once. */
    record Fake() implements ConfiguredBackend {
        @Override
        public String name() {
            return FAKE;
        }

        @Override
        public ConfiguredBackend with(Options options) {
            return this;
        }

        @Override
        public Job join(Options options, @Nullable StoreClient store, Clock clock) {
            return new Job(Bootstrap.of(options, Options.MOST_FAKE_RANKS).alone(), clock);
        }

        @Override
        public Memory memory(Job job) {
            return HostMemory.INSTANCE;
        }

        @Override
        public Opened open(Job job, Members members, GroupSettings settings, Recorder recorder) {
            OperationTracker tracker = job.track(new FakeControlPlane(members), settings, recorder);
            return new Opened(tracker, new FakeDispatcher(tracker));
        }
    }
}
