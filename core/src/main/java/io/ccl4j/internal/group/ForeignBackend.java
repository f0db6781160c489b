package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.bootstrap.Bootstrap;
import io.ccl4j.internal.bootstrap.LinkAddress;
import io.ccl4j.internal.bootstrap.StoreAccess;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.control.ForeignControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.device.ForeignDeviceDispatcher;
import io.ccl4j.internal.dispatch.host.ForeignHostDispatcher;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.protocol.DeviceGroup;
import io.ccl4j.internal.protocol.ForeignGroup;
import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A backend in a job whose other ranks are not ccl4j's. It keeps the backend's memory, and talks as a protocol says. */
record ForeignBackend(Protocol protocol, ConfiguredBackend own, Options options, boolean isWorld)
        implements ConfiguredBackend {
    ForeignBackend {

        if (options.has(Options.SECRET)) throw refusal(Options.SECRET, options, "have no login");
        if (options.isOn(Options.MIXED, false)) throw refusal(Options.MIXED, options, "all have one backend");
        if (options.get(Options.CHECKS).filter("shapes"::equalsIgnoreCase).isPresent()) {
            throw refusal(options.quote(Options.CHECKS), options, "send no shapes");
        }
    }

    private static IllegalArgumentException refusal(String setting, Options options, String reason) {
        return new IllegalArgumentException(setting + " is not supported with " + options.quote(Protocol.SETTING)
                + ", since the Python ranks " + reason);
    }

    @Override
    public String name() {
        return own.name();
    }

    @Override
    public ConfiguredBackend with(Options ofSubgroup) {
        protocol.check(name(), ofSubgroup);
        return new ForeignBackend(protocol, own.with(ofSubgroup), ofSubgroup, false);
    }

    /** The other ranks use the store for as long as the job runs, so a rank that hosts it does until it closes. */
    @Override
    public Job join(Options ofWorld, @Nullable StoreClient given, Clock clock) {
        var bootstrap = Bootstrap.of(ofWorld, Options.MOST_RANKS);
        var job = new Job(bootstrap.alone(), clock);
        try {
            StoreClient store = given;
            if (store == null) {
                StoreAccess master = StoreAccess.ofMaster(ofWorld, bootstrap.rank(), Optional.empty());
                job.closeLast(master::close);
                store = master.client();
            }
            store.joinAsWorker();
            InetAddress address = LinkAddress.of(ofWorld, store.localAddress()).reachableByAnyone(ofWorld);
            job.setForeign(protocol.join(new Protocol.Meeting(name(), ofWorld, store, given != null, address)));
            return job;
        } catch (IOException e) {
            job.close();
            String message = "init: " + e.getMessage();
            throw e instanceof SocketTimeoutException
                    ? new CclTimeoutException(message, List.of())
                    : new CclException(message, e);
        } catch (RuntimeException | Error e) {
            job.close();
            throw e;
        }
    }

    @Override
    public Memory memory(Job job) {
        return own.memory(job);
    }

    @Override
    public Opened open(Job job, Members members, GroupSettings settings, Recorder recorder) {
        List<Integer> worldRanks =
                IntStream.range(0, members.size()).mapToObj(members::worldRank).toList();
        ForeignGroup peers = job.foreign()
                .open(new ForeignJob.Membership(isWorld, members.rank(), worldRanks, options, settings.timeout()));
        var control = new ForeignControlPlane(members, peers, protocol.name());
        OperationTracker tracker = job.track(control, settings, recorder);
        return ConfiguredBackend.withDispatcher(tracker, () -> switch (peers) {
            case HostGroup host -> new ForeignHostDispatcher(tracker, control, host);
            case DeviceGroup device -> {
                var configured = (OnDevice) own.with(options.ofSubgroup(device.backendOptions()));
                var topology = new AssumedTopology(members.rank(), members.size());
                yield new ForeignDeviceDispatcher(configured.dispatcher(job, tracker, topology), control, device);
            }
        });
    }
}
