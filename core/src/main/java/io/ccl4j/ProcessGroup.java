package io.ccl4j;

import io.ccl4j.internal.group.Group;
import io.ccl4j.internal.group.Options;
import io.ccl4j.internal.op.Words;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a set of ranks that exchange tensors. Every rank argument is a rank of the group that is called.
 *
 * {@snippet :
 * try (ProcessGroup world = ProcessGroup.init();
 *         Tensor tensor = world.device().tensor(new float[] {1, 2, 3, world.rank()}, 2, 2)) {
 *     if (world.rank() == 1) world.send(tensor, 0);
 *     if (world.rank() == 0) world.recv(tensor, 1);
 * }
 * }
 *
 * <p>Any thread may call. A bad argument is refused before anything is sent, and leaves the group usable. An operation
 * that fails, times out or is interrupted fails this group and its running work, but no other group.
 *
 * <p>The cpu backend matches messages by tag in any order. Vendor backends neither buffer nor overtake, and a portable
 * program assumes that: both ranks make their calls in the same order, and use {@link #batch()} to send and receive at
 * once.
 */
public final class ProcessGroup implements AutoCloseable {
    private final Group group;
    private final Device device;
    private final AsyncGroup async;

    private ProcessGroup(Group group) {
        this.group = group;
        this.device = Device.of(group.memory());
        this.async = new AsyncGroup(group);
    }

    /** Joins the job that the environment describes, and returns its world once all ranks have arrived. */
    public static ProcessGroup init() {
        return builder().init();
    }

    /** Like {@link #init()}, on the named backend. */
    public static ProcessGroup init(String backend) {
        return builder().backend(backend).init();
    }

    public static Builder builder() {
        return new Builder();
    }

    public int rank() {
        return group.members().rank();
    }

    public int size() {
        return group.members().size();
    }

    /** Where this rank's tensors must be. */
    public Device device() {
        return device;
    }

    /** The backend's name, such as {@code cpu} or {@code hccl}. */
    public String backend() {
        return group.backend();
    }

    /** How long an operation may take. */
    public Duration timeout() {
        return group.timeout();
    }

    /** The first failure, after which every call throws. */
    public Optional<CclException> failure() {
        return Optional.ofNullable(group.failure());
    }

    /** For each rank of this group, its rank in the group that this one was made from. The world gives its own. */
    public int[] parentRanks() {
        return group.members().inParent().stream().mapToInt(Integer::intValue).toArray();
    }

    /**
     * Makes a group of these ranks, numbered in the order given, or of all if none is given. Its members call this, and
     * no one else; it returns once they all have.
     */
    public ProcessGroup newGroup(int... ranks) {
        return newGroup(Map.of(), ranks);
    }

    /** Like {@link #newGroup(int...)}, with {@linkplain Builder#option options} that replace the inherited ones. */
    public ProcessGroup newGroup(Map<String, String> options, int... ranks) {
        return new ProcessGroup(group.subgroup(ranks, options));
    }

    /** Like {@link #send(Tensor, int, int)}, with tag 0. */
    public void send(Tensor tensor, int to) {
        send(tensor, to, 0);
    }

    /** Sends the tensor's logical values, and returns when it may be changed again, which may not be before the peer receives. The tag is 0 or more. */
    public void send(Tensor tensor, int to, int tag) {
        group.submit(Transfers.of(true, tensor, to, tag), false, false);
    }

    /** Like {@link #send(List, int, int)}, with tag 0. */
    public void send(List<Tensor> tensors, int to) {
        send(tensors, to, 0);
    }

    /** Sends one message for each tensor, in order. */
    public void send(List<Tensor> tensors, int to, int tag) {
        group.submit(Transfers.of(true, tensors, to, tag), false, false);
    }

    /** Like {@link #recv(Tensor, int, int)}, with tag 0. */
    public void recv(Tensor tensor, int from) {
        recv(tensor, from, 0);
    }

    /** Receives the oldest message with this tag into a tensor of the same type and number of elements, which keeps its shape, strides and format. */
    public void recv(Tensor tensor, int from, int tag) {
        group.submit(Transfers.of(false, tensor, from, tag), false, false);
    }

    /** Like {@link #recv(List, int, int)}, with tag 0. */
    public void recv(List<Tensor> tensors, int from) {
        recv(tensors, from, 0);
    }

    /** Receives one message into each tensor, in order. */
    public void recv(List<Tensor> tensors, int from, int tag) {
        group.submit(Transfers.of(false, tensors, from, tag), false, false);
    }

    /** Starts a batch of sends and receives. */
    public Batch batch() {
        return new Batch(group);
    }

    /** The same operations, returning {@link Work} at once. */
    public AsyncGroup async() {
        return async;
    }

    /**
     * Closes this group and its subgroups, without needing any other rank. Running work gets 10 seconds to finish, or
     * the timeout if that is shorter, and then fails. Closing twice is harmless.
     */
    @Override
    public void close() {
        group.close();
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size() + " in group "
                + group.members().name() + ", " + backend() + " on " + device;
    }

    /** Says how to join a job. What it is not told, it takes from the environment variable that each method names. */
    public static final class Builder {
        private final Map<String, String> options = new HashMap<>();
        private @Nullable Store store;

        private Builder() {}

        /** {@code CCL4J_BACKEND}. By default it is the best one that has a device. */
        public Builder backend(String name) {
            return option(Options.BACKEND, name);
        }

        /** {@code RANK}. */
        public Builder rank(int rank) {
            return option(Options.RANK, rank);
        }

        /** {@code WORLD_SIZE}. A world of 1 needs neither rank nor store. */
        public Builder size(int size) {
            return option(Options.SIZE, size);
        }

        /** {@code MASTER_ADDR} and {@code MASTER_PORT}: where rank 0, or the launcher, hosts the store during init. */
        public Builder master(String host, int port) {
            return option(Options.MASTER_ADDR, host).option(Options.MASTER_PORT, port);
        }

        /** A store to meet through in place of the master's. It stays the caller's to close. */
        public Builder store(Store store) {
            this.store = store;
            return this;
        }

        /** {@code CCL4J_BIND_ADDRESS}: where this rank listens. By default, on the address that reaches the store. */
        public Builder bindAddress(String address) {
            return option(Options.BIND_ADDRESS, address);
        }

        /** {@code CCL4J_DEVICE}. By default it is {@code LOCAL_RANK}, or the rank's position on its host. */
        public Builder device(int index) {
            return option(Options.DEVICE, index);
        }

        /** {@code CCL4J_TIMEOUT}, in seconds: the limit for init and for each operation. By default 10 minutes. */
        public Builder timeout(Duration timeout) {
            return option(Options.TIMEOUT, Words.seconds(timeout));
        }

        /** Any setting, by the name of its environment variable in any letter case. Init refuses an unknown name. */
        public Builder option(String name, String value) {
            options.put(name.toUpperCase(Locale.ROOT), value);
            return this;
        }

        public Builder option(String name, long value) {
            return option(name, Long.toString(value));
        }

        /** Joins the job, and returns its world once all ranks have arrived. */
        public ProcessGroup init() {
            return new ProcessGroup(
                    Group.world(Options.ofWorld(options, System.getenv()), store == null ? null : store.client()));
        }
    }
}
