package io.ccl4j.transport.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.ccl4j.transport.EventLoops;
import io.ccl4j.transport.NettySetup;
import io.netty.channel.EventLoop;
import io.netty.util.NetUtil;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;

/** A client's connections to one store. Each exchange has a connection to itself, since replies carry no ids. */
final class ConnectionPool implements AutoCloseable {
    /** How many short exchanges run at once, and how many idle connections are kept. */
    private static final int SIZE = 4;

    private static final Duration FIRST_PAUSE = Duration.ofMillis(2);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

    /** Keeps a host's silent address from using up the time that its other addresses need. */
    private static final Duration LONGEST_ATTEMPT = Duration.ofSeconds(10);

    private final EventLoop loop;
    private final InetSocketAddress address;
    private final InetAddress localAddress;
    private final String store;
    private final Duration timeout;
    private final BlockingQueue<Connection> idle = new ArrayBlockingQueue<>(SIZE);
    private final Semaphore permits = new Semaphore(SIZE, true);
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Never reset: whatever listens on the port next is another store, without this one's keys. */
    private volatile boolean lost;

    interface Exchange<T> {
        T run(Connection connection, Deadline reply) throws IOException, InterruptedException;
    }

    private ConnectionPool(
            EventLoop loop, InetSocketAddress address, String store, Duration timeout, Connection first) {
        this.loop = loop;
        this.address = address;
        this.localAddress = first.localAddress();
        this.store = store;
        this.timeout = timeout;
        idle.add(first);
    }

    /** Tries until the timeout, because the server, and even its name, may come up after its clients. */
    static ConnectionPool connect(String host, int port, Duration timeout) throws IOException {
        NettySetup.apply();
        String store = "the store at " + NetUtil.toSocketAddressString(host, port);
        EventLoop loop;
        try {
            loop = EventLoops.start("ccl4j-store-client");
        } catch (IOException e) {
            throw ShortageException.orPlain("cannot connect to " + store, e);
        }
        ConnectionPool pool = null;
        try {
            pool = retry(loop, host, port, store, timeout);
            return pool;
        } catch (InterruptedException e) {
            throw interrupted(store);
        } finally {
            if (pool == null) EventLoops.stop(loop);
        }
    }

    private static ConnectionPool retry(EventLoop loop, String host, int port, String store, Duration timeout)
            throws IOException, InterruptedException {
        Deadline deadline = Deadline.after(timeout);

        IOException failure = null;
        do {
            try {
                for (InetAddress candidate : InetAddress.getAllByName(host)) {
                    var address = new InetSocketAddress(candidate, port);
                    try {
                        Connection first = Connection.open(loop, address, store, deadline.atMost(LONGEST_ATTEMPT));
                        return new ConnectionPool(loop, address, store, timeout, first);
                    } catch (ShortageException e) {
                        throw e;
                    } catch (IOException e) {
                        // The last attempt may be cut short, which says less than an earlier refusal.
                        if (failure == null || !(e instanceof SocketTimeoutException)) failure = e;
                    }
                }
            } catch (UnknownHostException e) {
                failure = new UnknownHostException("unknown host " + e.getMessage());
            }
            // A server that comes up meanwhile is then found at most an eighth later.
            long pause = Math.clamp(
                    (System.nanoTime() - deadline.start()) / 8, FIRST_PAUSE.toNanos(), LONGEST_PAUSE.toNanos());
            NANOSECONDS.sleep(Math.min(pause, deadline.nanosLeft()));
        } while (deadline.nanosLeft() > 0);
        var expired = deadline.expired(failure == null ? store : store + " (" + failure.getMessage() + ")");
        expired.initCause(failure);
        throw expired;
    }

    /** Returns the server's name for error messages. */
    String store() {
        return store;
    }

    InetAddress localAddress() {
        checkOpen();
        return localAddress;
    }

    /** Returns the deadline for one reply, counted from now. */
    Deadline replyDeadline() {
        return Deadline.after(timeout);
    }

    /** Runs an exchange that the server answers at once. These take turns, so many threads need few sockets. */
    <T> T exchange(Exchange<T> exchange) throws IOException {
        checkOpen();
        Deadline reply = replyDeadline();
        try {
            if (!permits.tryAcquire(reply.nanosLeft(), NANOSECONDS)) throw reply.expired("a reply from " + store);
        } catch (InterruptedException e) {
            throw interrupted(store);
        }
        try {
            return run(exchange, reply);
        } finally {
            permits.release();
        }
    }

    /** Runs an exchange that may wait for other clients, without holding up any other exchange. */
    <T> T longExchange(Exchange<T> exchange) throws IOException {
        return run(exchange, replyDeadline());
    }

    private <T> T run(Exchange<T> exchange, Deadline reply) throws IOException {
        checkOpen();
        if (lost) throw new IOException("lost the connection to " + store);
        Connection connection = idle.poll();
        boolean kept = false;
        try {
            if (connection == null) connection = open(reply);
            T result = exchange.run(connection, reply);
            kept = idle.offer(connection);
            return result;
        } catch (InterruptedException e) {
            throw interrupted(store);
        } catch (IOException e) {
            if (closed.get()) throw new IOException("the client of " + store + " was closed during the call", e);
            if (e instanceof EOFException) lost = true;
            throw e;
        } finally {
            if (connection != null && !kept) connection.close();
        }
    }

    /** A server drops a client that pauses for long in mid-handshake, so one hang-up does not show that it has gone. */
    private Connection open(Deadline deadline) throws IOException, InterruptedException {
        try {
            return Connection.open(loop, address, store, deadline);
        } catch (EOFException e) {
            if (closed.get()) throw e;
            return Connection.open(loop, address, store, deadline);
        }
    }

    private void checkOpen() {
        if (closed.get()) throw new IllegalStateException("the client of " + store + " is closed");
    }

    private static InterruptedIOException interrupted(String store) {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("interrupted while waiting for " + store);
    }

    /** Stopping the loop closes every socket, which ends the exchanges in progress. */
    @Override
    public void close() {
        if (!closed.getAndSet(true)) EventLoops.stop(loop);
    }
}
