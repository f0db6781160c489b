package io.ccl4j.internal.group;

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
import java.util.OptionalInt;

/** A backend with a group's settings, which are read first so that a bad one is refused before anything is sent. */
sealed interface Blueprint {
    Backends.Choice choice();

    Operations.Rules rules();

    /** The device that the backend's own settings give to a rank of the world. */
    default OptionalInt device(int rank, int size) {
        return OptionalInt.empty();
    }

    Memory memory(Job job);

    Engine engine(Job job, Operations group);

    static Blueprint of(Backends.Choice choice, Options options, boolean isWorld) {
        var rules = new Operations.Rules(options.timeout(), options.isOn(Options.CHECKS, true));
        return switch (choice.backend()) {
            case HostBackend host -> new OnHost(choice, rules, host, options);
            case DeviceBackend device ->
                new OnDevice(choice, rules, device, PlatformThreads.call(() -> device.configure(options, isWorld)));
        };
    }

    record OnHost(Backends.Choice choice, Operations.Rules rules, HostBackend backend, Options options)
            implements Blueprint {
        @Override
        public Memory memory(Job job) {
            return HostMemory.INSTANCE;
        }

        @Override
        public Engine engine(Job job, Operations group) {
            return new HostEngine(backend.open(group.peers(), options), group);
        }
    }

    record OnDevice(Backends.Choice choice, Operations.Rules rules, DeviceBackend backend, CommunicatorFactory factory)
            implements Blueprint {
        @Override
        public OptionalInt device(int rank, int size) {
            return factory.device(rank, size);
        }

        @Override
        public Memory memory(Job job) {
            return device(job).memory();
        }

        @Override
        public Engine engine(Job job, Operations group) {
            return new DeviceEngine(device(job), factory, group);
        }

        private Accelerator device(Job job) {
            return Accelerator.of(backend, job.device(choice.deviceCount()));
        }
    }
}
