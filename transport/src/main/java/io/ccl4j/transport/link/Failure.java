package io.ccl4j.transport.link;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Why a request ended without its message. */
public sealed interface Failure {
    /** The peer's message has another size or signature than the receive. Nothing was written. */
    record Mismatch(long size, long signature) implements Failure {}

    /** The peer has left the group, and gave this note. */
    record Departed(ByteBuffer note) implements Failure {}

    /** The link to the peer has ended. The reason is a clause in which "it" is the peer. */
    record Lost(String reason) implements Failure {}

    /** The request was cancelled before it had met its partner. */
    record Cancelled() implements Failure {}

    /** A receive from any member has nobody left to receive from. */
    record Deserted() implements Failure {}

    /** This rank has left the group. */
    record Closed() implements Failure {}

    /**
     * This rank lacks a resource, such as file descriptors or memory, and no peer is at fault.
     *
     * @param reason a whole clause that names the resource and the limit to raise
     */
    record Local(String reason, @Nullable Throwable cause) implements Failure {}

    /** The request's own memory could not be read or written. */
    record Fault(RuntimeException cause) implements Failure {}
}
