package io.ccl4j;

import io.ccl4j.internal.bootstrap.WaitingList;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.group.Group;
import io.ccl4j.internal.group.Groups;
import io.ccl4j.internal.group.ObjectCollectives;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.PlatformThreads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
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
 * <p>All ranks make their collective calls in one order, and get a {@link MismatchException} if the calls differ.
 * Outputs come before inputs, and may overlap them. Inputs are left unchanged.
 *
 * <p>Messages match by peer and tag, and those with one tag in the order of sending. A portable program does not count
 * on a blocking send to return before its receive is posted, since only the cpu backend buffers small messages.
 */
public final class ProcessGroup implements AutoCloseable {
    private final Group group;
    private final Device device;
    private final AsyncGroup blocking;
    private final AsyncGroup async;

    private ProcessGroup(Group group) {
        this.group = group;
        this.device = Device.of(group.checks().memory());
        this.blocking = new AsyncGroup(group, CallMode.BLOCKING);
        this.async = new AsyncGroup(group, CallMode.ASYNC);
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

    /**
     * The group's {@code HcclComm} or {@code ncclComm_t}, for an engine's fused operators. It is valid until the group
     * fails or is closed. The engine's calls on it must not overlap this group's, on the host or on the device.
     *
     * <p>If no collective with data has made the communicator yet, this call does, and so every rank must make it.
     *
     * @throws UnsupportedOperationException if the group is not on an accelerator
     */
    public long nativeHandle() {
        return PlatformThreads.call(group.dispatcher().communicator(group.checks(), "nativeHandle")::nativeHandle);
    }

    /** The name by which the vendor knows the communicator of {@link #nativeHandle()}. It is made in the same way. */
    public String communicatorName() {
        return PlatformThreads.call(group.dispatcher().communicator(group.checks(), "communicatorName")::name);
    }

    /** The backend of a rank, which differs from this rank's only under {@code CCL4J_MIXED=on}. */
    public String backendOf(int rank) {
        return group.backendOf(rank);
    }

    /** How long an operation may take. */
    public Duration timeout() {
        return group.timeout();
    }

    /** The first failure, after which every call throws. */
    public Optional<CclException> failure() {
        return Optional.ofNullable(group.tracker().failure());
    }

    /**
     * For each rank of this group, its rank in the group that this one was made from, or -1 for one that has {@linkplain
     * #grow joined}. The world gives its own.
     */
    public int[] parentRanks() {
        return group.members().parentRanks();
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
        return new ProcessGroup(Groups.subgroup(group, ranks, options));
    }

    /**
     * Makes a group of the ranks that give the same color, which is 0 or more, numbered by key and then by their rank
     * here. Every rank calls this.
     */
    public ProcessGroup split(int color, int key) {
        return new ProcessGroup(Groups.split(group, color, key));
    }

    /**
     * After a failure, makes a group of the ranks that call this too, in their old order. It leaves out those that have
     * exited or closed this group at once, and those that stay silent at the timeout. This group fails, if it has not,
     * and closing it leaves the new one open.
     *
     * @throws CclException if this rank's device is {@linkplain Device#isLost() lost}, or the others went on without it
     */
    public ProcessGroup shrink() {
        return new ProcessGroup(Groups.shrink(group));
    }

    /**
     * Makes a group of all these ranks and {@code count} processes that call {@link Builder#join()} with the same store.
     * Every rank calls this. The members keep their ranks and devices, and the newcomers follow in the order of their
     * coming. Closing either group leaves the other open.
     *
     * <p>This group stays usable, unless one of its own ranks fails or is interrupted, or gives another count.
     *
     * @throws CclTimeoutException if too few come within the timeout; those that did come go on waiting
     */
    public ProcessGroup grow(Store store, int count) {
        return new ProcessGroup(Groups.grow(group, store.client(), count));
    }

    /**
     * How many live processes are waiting in {@link Builder#join()} with this store. While none is, that costs one request.
     * Ranks that ask may get different answers, so let one ask and tell the others.
     */
    public static int waitingToJoin(Store store) {
        return WaitingList.count(store.client());
    }

    /** Adds a listener for the operations that start from now on, in this group and in those made from it. */
    public void addListener(OperationListener listener) {
        group.tracker().recorder().listeners().add(Objects.requireNonNull(listener));
    }

    public void removeListener(OperationListener listener) {
        group.tracker().recorder().listeners().remove(listener);
    }

    /**
     * The memory that this group keeps on this rank between operations, without its subgroups: its communicators'
     * buffers on an accelerator, and scratch on the CPU. It is 0 until the group is used.
     */
    public long reservedBytes() {
        return group.dispatcher().reservedBytes();
    }

    /** The part of {@link #reservedBytes()} that serves sends and receives with one peer alone. */
    public long reservedBytes(int peer) {
        group.checks().checkRank("rank", peer);
        return group.dispatcher().reservedBytes(peer);
    }

    /** Like {@link #send(Tensor, int, int)}, with tag 0. */
    public void send(Tensor tensor, int to) {
        blocking.send(tensor, to);
    }

    /**
     * Sends the tensor's logical values, and returns when it may be changed again, which may not be before the peer
     * receives. The tag is 0 or more.
     */
    public void send(Tensor tensor, int to, int tag) {
        blocking.send(tensor, to, tag);
    }

    /** Like {@link #send(List, int, int)}, with tag 0. */
    public void send(List<Tensor> tensors, int to) {
        blocking.send(tensors, to);
    }

    /** Sends one message for each tensor, in order. */
    public void send(List<Tensor> tensors, int to, int tag) {
        blocking.send(tensors, to, tag);
    }

    /** Like {@link #recv(Tensor, int, int)}, with tag 0. */
    public void recv(Tensor tensor, int from) {
        blocking.recv(tensor, from);
    }

    /**
     * Receives the oldest message with this tag into a tensor of the same type and number of elements, which keeps its
     * shape, strides and format.
     */
    public void recv(Tensor tensor, int from, int tag) {
        blocking.recv(tensor, from, tag);
    }

    /** Like {@link #recv(List, int, int)}, with tag 0. */
    public void recv(List<Tensor> tensors, int from) {
        blocking.recv(tensors, from);
    }

    /** Receives one message into each tensor, in order. */
    public void recv(List<Tensor> tensors, int from, int tag) {
        blocking.recv(tensors, from, tag);
    }

    /** Like {@link #sendBlocks(Tensor, long[], int, int)}, with tag 0. */
    public void sendBlocks(Tensor pool, long[] ids, int to) {
        blocking.sendBlocks(pool, ids, to);
    }

    /**
     * Sends the chosen entries of a pool's dimension 0 as one message, which is the one that sending {@code
     * pool.indexSelect(0, ids)} would be. In an internal format that dimension must be a batch dimension, as in {@code
     * FRACTAL_NZ} of three or more dimensions. The pool may be a view, at any offset.
     */
    public void sendBlocks(Tensor pool, long[] ids, int to, int tag) {
        blocking.sendBlocks(pool, ids, to, tag);
    }

    /** Like {@link #recvBlocks(Tensor, long[], int, int)}, with tag 0. */
    public void recvBlocks(Tensor pool, long[] ids, int from) {
        blocking.recvBlocks(pool, ids, from);
    }

    /**
     * Receives one message into the chosen entries of a pool's dimension 0, none of them repeated. The other entries are
     * not touched, so other calls may use them meanwhile.
     */
    public void recvBlocks(Tensor pool, long[] ids, int from, int tag) {
        blocking.recvBlocks(pool, ids, from, tag);
    }

    /**
     * Receives a message from any rank, with any tag, and tells whose it was. Ranks that have messages take turns. A rank
     * that has left is passed over, and this fails only when all have.
     */
    public Envelope recvAny(Tensor tensor) {
        return blocking.recvAny(tensor).result();
    }

    /** Like {@link #recvAny(Tensor)}, for messages with this tag. */
    public Envelope recvAny(Tensor tensor, int tag) {
        return blocking.recvAny(tensor, tag).result();
    }

    /**
     * Waits for a message that no receive has claimed, and describes the oldest without taking it. It is empty if none has
     * come within the limit, which may be zero. It does not see {@link #sendTensors} or objects.
     */
    public Optional<Envelope> probe(Duration limit) {
        return group.probe(limit);
    }

    /**
     * Sends tensors with their types, shapes, strides and formats, for {@link #recvTensors(int)}. Only the viewed
     * elements travel. A list holds up to 65,536 tensors of up to 32 dimensions, and {@code CCL4J_MAX_MESSAGE_MIB}
     * limits their size.
     */
    public void sendTensors(List<Tensor> tensors, int to) {
        blocking.sendTensors(tensors, to);
    }

    /**
     * Receives what a peer describes, as new tensors with offset 0. A plain view keeps its strides, and so the gaps
     * between its elements. A view of an internal format arrives as its {@link Tensor#copy()} would.
     */
    public TensorList recvTensors(int from) {
        return blocking.recvTensors(from).result();
    }

    /** Sends tensors and receives the peer's at once. The peer calls this too. */
    public TensorList exchangeTensors(List<Tensor> tensors, int peer) {
        return blocking.exchangeTensors(tensors, peer).result();
    }

    /**
     * Lets a rank of this host map the tensor's memory, without waiting for it. The peer calls {@link #openShared(int)}
     * within the timeout. The memory stays valid until the tensor and all its imports are closed.
     *
     * <p>On the CPU the first share moves the storage, which ends an earlier {@link Tensor#segment()}.
     *
     * @throws IllegalArgumentException if the tensor is wrapped or imported
     * @throws IllegalStateException if it would have to move, but is in use or has given out its address
     * @throws CclException if the peer is on another host, or the device cannot share; the group stays usable
     */
    public void share(Tensor tensor, int to) {
        group.sharing().share(tensor.open(), to);
    }

    /**
     * Maps the next tensor that a peer shares. Nothing orders the two ranks' reads and writes but a barrier or a
     * message.
     */
    public Tensor openShared(int from) {
        return new Tensor(device, group.sharing().open(from));
    }

    /** Gives every rank the root's values. */
    public void broadcast(Tensor tensor, int root) {
        blocking.broadcast(tensor, root);
    }

    /** Replaces the tensor with its sum over all ranks. */
    public void allReduce(Tensor tensor) {
        blocking.allReduce(tensor);
    }

    /** Replaces the tensor with its reduction over all ranks, which has the same bits on each. */
    public void allReduce(Tensor tensor, ReduceOp op) {
        blocking.allReduce(tensor, op);
    }

    /** Sums tensors, which may differ in type, as one operation. */
    public void allReduce(List<Tensor> tensors) {
        blocking.allReduce(tensors);
    }

    /** Reduces tensors, which may differ in type, as one operation. */
    public void allReduce(List<Tensor> tensors, ReduceOp op) {
        blocking.allReduce(tensors, op);
    }

    /** Like {@link #reduce(Tensor, int, ReduceOp)}, with a sum. */
    public void reduce(Tensor tensor, int root) {
        blocking.reduce(tensor, root);
    }

    /** Replaces the root's tensor with the reduction over all ranks, and leaves the others unchanged. */
    public void reduce(Tensor tensor, int root, ReduceOp op) {
        blocking.reduce(tensor, root, op);
    }

    /** Fills {@code out} with every rank's input, concatenated or stacked on dimension 0. */
    public void allGather(Tensor out, Tensor in) {
        blocking.allGather(out, in);
    }

    /** Fills each tensor of {@code out} with that rank's input. Their sizes may differ. */
    public void allGather(List<Tensor> out, Tensor in) {
        blocking.allGather(out, in);
    }

    /** Like {@link #allGather(Tensor, Tensor)}, on the root alone. Elsewhere {@code out} is ignored. */
    public void gather(Tensor out, Tensor in, int root) {
        blocking.gather(out, in, root);
    }

    /** Like {@link #allGather(List, Tensor)}, on the root alone. Other ranks pass {@code List.of()}. */
    public void gather(List<Tensor> out, Tensor in, int root) {
        blocking.gather(out, in, root);
    }

    /** Gives each rank its part of dimension 0 of the root's input. Elsewhere {@code in} is ignored. */
    public void scatter(Tensor out, Tensor in, int root) {
        blocking.scatter(out, in, root);
    }

    /** Gives each rank its tensor of the root's list. Their sizes may differ. Other ranks pass {@code List.of()}. */
    public void scatter(Tensor out, List<Tensor> in, int root) {
        blocking.scatter(out, in, root);
    }

    /** Like {@link #reduceScatter(Tensor, Tensor, ReduceOp)}, with a sum. */
    public void reduceScatter(Tensor out, Tensor in) {
        blocking.reduceScatter(out, in);
    }

    /** Reduces the inputs, and gives each rank its part of dimension 0. */
    public void reduceScatter(Tensor out, Tensor in, ReduceOp op) {
        blocking.reduceScatter(out, in, op);
    }

    /** Like {@link #reduceScatter(Tensor, List, ReduceOp)}, with a sum. */
    public void reduceScatter(Tensor out, List<Tensor> in) {
        blocking.reduceScatter(out, in);
    }

    /** Gives rank r the reduction of everyone's tensor r. Their sizes may differ. */
    public void reduceScatter(Tensor out, List<Tensor> in, ReduceOp op) {
        blocking.reduceScatter(out, in, op);
    }

    /**
     * Cuts both tensors evenly on dimension 0. Part r of the input goes to rank r, and part r of the output comes from
     * it.
     */
    public void allToAll(Tensor out, Tensor in) {
        blocking.allToAll(out, in);
    }

    /** Like {@link #allToAll(Tensor, Tensor)}, with each part's number of rows. No splits mean even ones. */
    public void allToAll(Tensor out, Tensor in, long[] outSplits, long[] inSplits) {
        blocking.allToAll(out, in, outSplits, inSplits);
    }

    /** Sends tensor r of the input to rank r, and receives tensor r of the output from it. */
    public void allToAll(List<Tensor> out, List<Tensor> in) {
        blocking.allToAll(out, in);
    }

    /** Waits until every rank has called it, and has finished its earlier collectives in this group. */
    public void barrier() {
        blocking.barrier();
    }

    /**
     * A barrier with a timeout of its own, at which the group fails with a {@link CclTimeoutException} that names the
     * absent ranks.
     */
    public void monitoredBarrier(Duration limit) {
        blocking.monitoredBarrier(limit);
    }

    /** Operations on Java values. */
    public <T> ObjectGroup<T> objects(Codec<T> codec) {
        return new ObjectGroup<>(new ObjectCollectives(group), codec);
    }

    /** Starts a batch of sends and receives. */
    public Batch batch() {
        return async.batch();
    }

    /** The same operations, returning {@link Work} at once. */
    public AsyncGroup async() {
        return async;
    }

    /**
     * Like {@link #async()}, but each operation follows the work that is on an engine's stream when it is called. The
     * host does not wait for that work, except in a batch that sends to its own rank or receives into what it sends.
     *
     * @param stream an {@code aclrtStream} or {@code CUstream} of this group's device; 0 on the CPU
     */
    public AsyncGroup asyncAfter(long stream) {
        return new AsyncGroup(group, CallMode.after(stream));
    }

    /**
     * Closes this group and its subgroups, except one from {@link #shrink()} or {@link #grow}, without needing any other rank. Running
     * work gets 10 seconds to finish, or the timeout if that is shorter, and then fails. Closing twice is harmless.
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
        private Clock clock = Clock.SYSTEM;

        private Builder() {}

        /** {@code CCL4J_BACKEND}. By default it is the best one that has a device. */
        public Builder backend(String name) {
            return option(Options.BACKEND, name);
        }

        /** {@code RANK}. */
        public Builder rank(int rank) {
            return option(Options.RANK, rank);
        }

        /** {@code WORLD_SIZE}, at most 65,536. A world of 1 needs neither rank nor store. */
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

        /** {@code CCL4J_SECRET}: what every rank must prove that it knows. It should be long and random. */
        public Builder secret(String secret) {
            if (secret.isBlank()) throw new IllegalArgumentException("the secret must not be blank");
            return option(Options.SECRET, secret);
        }

        /** {@code CCL4J_DEVICE}. By default it is {@code LOCAL_RANK}, or the rank's position on its host. */
        public Builder device(int index) {
            return option(Options.DEVICE, index);
        }

        /** {@code CCL4J_TIMEOUT}, in seconds: the limit for init and for each operation. By default 10 minutes. */
        public Builder timeout(Duration timeout) {
            return option(Options.TIMEOUT, ErrorText.seconds(timeout));
        }

        /** Any setting, by the name of its environment variable in any letter case. Init refuses an unknown name. */
        public Builder option(String name, String value) {
            options.put(name.toUpperCase(Locale.ROOT), value);
            return this;
        }

        public Builder option(String name, long value) {
            return option(name, Long.toString(value));
        }

        /** For tests, which let timeouts expire without waiting for them. */
        Builder clock(Clock replacement) {
            clock = replacement;
            return this;
        }

        /**
         * Waits until a running group {@linkplain ProcessGroup#grow grows} through the {@linkplain #store store}, and
         * returns the grown group. That group gives the rank and the size. The secret and the other settings must be those
         * of its ranks. Unless it is told a device, this rank takes the first that no member on its host has.
         *
         * @throws CclTimeoutException if no group has taken it in within the timeout
         * @throws MismatchException if the group has another secret, backend or settings
         */
        public ProcessGroup join() {
            if (store == null) {
                throw new IllegalArgumentException(
                        "join() needs the store that the group gives to grow(); call store(..) first");
            }
            return new ProcessGroup(Groups.joining(Options.ofWorld(options, System.getenv()), store.client(), clock));
        }

        /** Joins the job, and returns its world once all ranks have arrived. */
        public ProcessGroup init() {
            return new ProcessGroup(Groups.world(
                    Options.ofWorld(options, System.getenv()), store == null ? null : store.client(), clock));
        }
    }
}
