package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.Envelope;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntConsumer;

/**
 * What the ranks of one group say to each other apart from their tensors: it compares their calls, carries a vendor's
 * communicator id and other small messages, and tells who is alive.
 *
 * <p>Only {@link #findSurvivors} blocks. Of the tasks from {@link #compare}, {@link #commit} and {@link #attempt}, one
 * with all ranks and one with a peer may run at a time. The defaults are those of a control plane that cannot see its peers fail.
 */
public interface ControlPlane {
    /** The most that one message may hold. */
    int MAX_MESSAGE_BYTES = 64 << 20;

    /** Stands in place of a peer for a call that all the ranks make. */
    int ALL = -1;

    /** Stands in place of the peer, or of the tag, of a receive that takes any. */
    int ANY = -1;

    /** A {@link #commit} that any of its ranks may turn into a mere comparison, on all ranks alike. */
    interface Attempt extends Task {
        /** False once it is known that nobody will launch. If it still holds when the task succeeds, all will. */
        boolean isBinding();

        /** Asks the partners to let this rank go, which they do unless all of them have entered the attempt. */
        void askForRelease();

        /** Once it has been polled, a time on the group's clock before which this rank had sent nothing for it. */
        long startedAt();
    }

    /** A message on its way to this rank. */
    interface Incoming extends Task {
        /** What has arrived, once the task has succeeded. */
        byte[] bytes();
    }

    /** What can be found out about the peers once an operation has timed out. */
    interface Diagnosis {
        /** Whether every rank has answered, or has had the time to. */
        default boolean isReady() {
            return true;
        }

        /** The ranks that have neither answered nor left. */
        default List<Integer> silent() {
            return List.of();
        }

        /** The ranks that have not entered the collective with this number. */
        default List<Integer> absentFrom(long collective) {
            return List.of();
        }

        /** What a message should add about the diagnosis itself. */
        default String remark() {
            return "";
        }
    }

    Members members();

    /** Numbers this rank's next collective. The making of the group is number 0. */
    long nextCollective();

    // Comparing calls.

    /** Succeeds once the peer, or {@link #ALL} ranks, have made a call with the same fingerprint. */
    Task compare(CallFingerprint call, int peer);

    /**
     * Like {@link #compare}, for a call that would wait in the vendor's library for a rank that does not make it. If
     * the task succeeds on one rank, it succeeds on every live one, even on a rank that has {@linkplain #leave left} in
     * the meantime, and each must then launch. The caller polls the task to its end.
     */
    default Task commit(CallFingerprint call, int peer) {
        return compare(call, peer);
    }

    /**
     * Whether a partner may launch although this rank's {@link #commit} has failed. This rank must have entered it.
     * Then it must have failed by itself, or a rank must have died or been given up as frozen.
     */
    default boolean isInDoubt(int peer) {
        return true;
    }

    /**
     * Starts an attempt, which this rank declines unless it is {@code willing} to launch at once. With all ranks, the
     * task succeeds once all have arrived, and fails if their calls differ. With a peer, other calls or a release just
     * end it.
     */
    default Attempt attempt(CallFingerprint call, int peer, boolean willing) {
        throw unsupported("agreeing on an order");
    }

    /** Finds the greatest of all ranks' numbers, which is {@link #agreedMaximum()} once the task has succeeded. */
    default Task agreeOnMaximum(long own) {
        throw unsupported("agreeing on an order");
    }

    default long agreedMaximum() {
        throw unsupported("agreeing on an order");
    }

    default BackgroundAgreement background() {
        throw unsupported("calls in the background");
    }

    /** Notes that this rank has only now made the call that it will compare next, and so may be the last to come. */
    default void markArrival() {}

    /** Has the next comparison of all ranks say, as it ends, which of them came last. */
    default void onNextArrival(IntConsumer lastToArrive) {}

    /** A number that all ranks of the group have, and no other group of any job. */
    default long uniqueId() {
        return 0;
    }

    /**
     * Whether partners may still need this rank's messages for a {@link #commit}. After a failure, that ends in
     * seconds.
     */
    default boolean isCommitted() {
        return false;
    }

    // Messages.

    /** Messages match by peer, topic and tag, in order. */
    Task send(int to, Topic topic, int tag, byte[] message);

    Incoming recv(int from, Topic topic, int tag);

    /** Sends the header of a tensor list. A plain call that meets it on the same topic gets a mismatch that says so. */
    default Task sendHeader(int to, Topic topic, byte[] header) {
        return send(to, topic, 0, header);
    }

    default Incoming recvHeader(int from, Topic topic) {
        return recv(from, topic, 0);
    }

    /** Gives the id of a new communicator to the peer, or to {@link #ALL} ranks. Its lowest rank calls this. */
    default Task sendId(int peer, byte[] id) {
        return Task.all(members().partners(peer).stream()
                .map(to -> send(to, Topic.COMMUNICATOR_IDS, 0, id))
                .toList());
    }

    default Task recvId(int peer, Consumer<byte[]> action) {
        Incoming message = recv(peer == ALL ? 0 : peer, Topic.COMMUNICATOR_IDS, 0);
        return message.thenRun(() -> action.accept(message.bytes()));
    }

    /** Matches sends with receives whose tensors a vendor moves. */
    default Matching matching() {
        throw unsupported("matching messages");
    }

    /** The oldest tensor that has been sent to this rank, and that no receive has claimed. */
    default Optional<Envelope> probe() {
        return Optional.empty();
    }

    /** Throws if all the other ranks have left. */
    default void requireAnyPresent() {}

    /** Reads messages for the operations that sleep, and tells whether there were any. One thread calls. */
    default boolean pollUnattended() {
        return false;
    }

    /** Returns true if {@link #pollUnattended()} need not be called until {@code wakeUp}, which must not block, has run. */
    default boolean wakeOnTraffic(Runnable wakeUp) {
        return true;
    }

    /** Throws if this group has no real peers, since the operation would have to make up its result. */
    default void requirePeers(String operation) {}

    /** Throws if this group cannot receive from any rank. */
    default void requireRecvAny() {
        requirePeers("recvAny");
    }

    // Who is alive.

    /** Throws if the peer has left in any way. It may take a later call to find that out. */
    default void requirePresent(int peer) {}

    /** Throws if the peer, or any of {@link #ALL}, is known to have failed or died. A plain close is neither. */
    default void requireNotFailed(int peer) {}

    /** Throws if a member left before all had entered this collective, since the collective then cannot finish. */
    default void requireNoEarlyDeparture(long collective) {}

    /**
     * Reads the latest news, and throws if the peer, or any of {@link #ALL}, has failed and said so. Returns false
     * while such a failure is known only by hearsay, without its cause.
     */
    default boolean confirmNoFailure(int peer) {
        return true;
    }

    /** Whether the peer, or any of {@link #ALL}, is gone without a word, as a killed process is. */
    default boolean hasDied(int peer) {
        return false;
    }

    default Diagnosis diagnose() {
        return new Diagnosis() {};
    }

    // The life of the group.

    /** Records that every member has opened the group. */
    default void markEstablished() {}

    /** Stops all messages, after which no tensor is touched, and tells the peers why this rank has failed. */
    void leave(CclException cause);

    /** Whether this rank has left or closed the group. */
    boolean hasLeft();

    /** Waits for the ranks that go on after a failure, which all call this, and returns them. */
    int[] findSurvivors(Duration timeout);

    /** Tells the ranks that are looking for survivors not to wait for this one. */
    default void declineShrink() {}

    /** Leaves, unless this rank has, and lets go of everything that the group keeps on the links. */
    void close();

    private static CclException unsupported(String what) {
        return new CclException("the other ranks of this group do not take part in " + what);
    }
}
