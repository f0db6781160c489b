package io.ccl4j.internal.group;

import io.ccl4j.internal.call.Manifest;
import io.ccl4j.internal.device.Accelerator;
import io.ccl4j.internal.device.DeviceEngine;
import io.ccl4j.internal.host.HostEngine;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.HostBackend;
import java.util.Optional;
import java.util.OptionalInt;

/** A backend with a group's settings, which are read first so that a bad one is refused before anything is sent. */
sealed interface Blueprint permits Blueprint.OnHost, Blueprint.OnDevice, Fake {
    String backendName();

    /** The same backend, with the settings of a group that is made from this one. */
    Blueprint with(Options options);

    Operations.Rules rules();

    /** The device that the backend's own settings give to a rank of the world. */
    default OptionalInt device(int rank, int size) {
        return OptionalInt.empty();
    }

    /** The host of the world's rank 0, if the backend's own settings name it. */
    default Optional<String> firstHost() {
        return Optional.empty();
    }

    Memory memory(Job job);

    Engine engine(Job job, Members members, Operations group);

    static Blueprint ofWorld(Options options) {
        Optional<String> name = options.get(Options.BACKEND);
        if (name.filter(Fake.NAME::equalsIgnoreCase).isPresent()) return new Fake(rules(options));
        return of(Backends.choose(name), options, true);
    }

    static Operations.Rules rules(Options options) {
        long limit = options.number(Manifest.LIMIT_OPTION, 1, Integer.MAX_VALUE).orElse(16 << 10);
        return new Operations.Rules(options.timeout(), options.isOn(Options.CHECKS, true), limit << 20);
    }

    private static Blueprint of(Backends.Choice choice, Options options, boolean isWorld) {
        Operations.Rules rules = rules(options);
        return switch (choice.backend()) {
            case HostBackend host -> new OnHost(choice, rules, host, options);
            case DeviceBackend device ->
                new OnDevice(choice, rules, device, PlatformThreads.call(() -> device.configure(options, isWorld)));
        };
    }

    record OnHost(Backends.Choice choice, Operations.Rules rules, HostBackend backend, Options options)
            implements Blueprint {
        @Override
        public String backendName() {
            return backend.name();
        }

        @Override
        public Blueprint with(Options own) {
            return of(choice, own, false);
        }

        @Override
        public Memory memory(Job job) {
            return HostMemory.INSTANCE;
        }

        @Override
        public Engine engine(Job job, Members members, Operations group) {
            return new HostEngine(backend.open(group.peers(), options), group);
        }
    }

    record OnDevice(Backends.Choice choice, Operations.Rules rules, DeviceBackend backend, CommunicatorFactory factory)
            implements Blueprint {
        @Override
        public String backendName() {
            return backend.name();
        }

        @Override
        public Blueprint with(Options own) {
            return of(choice, own, false);
        }

        @Override
        public OptionalInt device(int rank, int size) {
            return factory.device(rank, size);
        }

        @Override
        public Optional<String> firstHost() {
            return factory.firstHost();
        }

        @Override
        public Memory memory(Job job) {
            return device(job).memory();
        }

        @Override
        public Engine engine(Job job, Members members, Operations group) {
            return new DeviceEngine(device(job), factory, group);
        }

        private Accelerator device(Job job) {
            return Accelerator.of(backend, job.device(choice.deviceCount()));
        }
    }
}
