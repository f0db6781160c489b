package io.ccl4j.transport.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A client of a {@link StoreServer} or of PyTorch's TCPStore, for any number of threads.
 *
 * <p>Every expiry is a {@link java.net.SocketTimeoutException}. An interrupt is a plain {@link
 * java.io.InterruptedIOException} and keeps the thread's flag. The client stays usable after both, though a write that
 * they cut short may or may not be applied. Once the server has gone, every call fails.
 */
public final class StoreClient implements AutoCloseable {
    private static final int KEYS_IN_MESSAGE = 8;

    private static final byte[] ABSENT = {0};

    private final ConnectionPool pool;

    private StoreClient(ConnectionPool pool) {
        this.pool = pool;
    }

    /** Connects, trying again until the timeout, which also bounds each later reply. */
    public static StoreClient connect(String host, int port, Duration timeout) throws IOException {
        if (host.isBlank()) throw new IllegalArgumentException("the store's host must not be blank");
        if (port < 1 || port > 65535)
            throw new IllegalArgumentException("the store's port must be 1 to 65535, not " + port);
        if (!timeout.isPositive())
            throw new IllegalArgumentException("the store's timeout must be positive, not " + timeout);
        return new StoreClient(ConnectionPool.connect(host, port, timeout));
    }

    /** Names the store by the host and port that this client was given. */
    @Override
    public String toString() {
        return pool.store();
    }

    /** Stores a value, and returns once the server has it. */
    public void set(String key, byte[] value) throws IOException {
        write(Command.of(Opcode.SET, encode(key), value));
    }

    /** Extends a value, or creates it, and returns once the server has it. */
    public void append(String key, byte[] suffix) throws IOException {
        write(Command.of(Opcode.APPEND, encode(key), suffix));
    }

    /** Waits for a key and returns its value. */
    public byte[] get(String key, Duration timeout) throws IOException {
        return multiGet(List.of(key), timeout).getFirst();
    }

    /** Waits for all the keys and returns their values in the same order. */
    public List<byte[]> multiGet(List<String> keys, Duration timeout) throws IOException {
        Deadline deadline = Deadline.after(timeout);
        List<byte[]> encodedKeys = encode(keys);
        while (await(new Command(Opcode.WAIT, encodedKeys), deadline)) {
            var values = new ArrayList<byte[]>();
            // A key deleted since the wait would read as an empty value, so a check is sent with the read.
            boolean present = pool.exchange((connection, reply) -> {
                connection.send(new Command(Opcode.MULTI_GET, encodedKeys), new Command(Opcode.CHECK, encodedKeys));
                while (values.size() < encodedKeys.size()) values.add(connection.readValue(reply));
                return connection.readReady(reply);
            });
            if (present) return values;
            if (deadline.nanosLeft() == 0) break;
        }
        throw deadline.expired(describe(keys) + " in " + pool.store());
    }

    /** Returns the value now, which is empty if the key is absent. */
    public byte[] peek(String key) throws IOException {
        // This changes no value, and unlike GET it is meant for keys that may be absent.
        byte[] value = compareSet(key, ABSENT, ABSENT);
        return Arrays.equals(value, ABSENT) ? new byte[0] : value;
    }

    /** Adds to a counter, which starts at 0 and is stored as decimal text, and returns the sum. */
    public long add(String key, long delta) throws IOException {
        var request = Command.of(Opcode.ADD, encode(key), Field.int64(delta));
        return pool.exchange((connection, reply) -> {
            // Hanging up is how a server refuses a value that is no number. A count first shows it was alive.
            connection.send(Command.of(Opcode.NUM_KEYS));
            connection.readLong(reply);
            connection.send(request);
            try {
                return connection.readLong(reply);
            } catch (EOFException e) {
                throw new IOException(
                        pool.store() + " hung up on adding to \"" + key + "\": is its value a number?", e);
            }
        });
    }

    /**
     * Stores {@code desired} if the value is {@code expected}; an absent key matches an empty {@code expected}.
     *
     * @return the value now stored or, as in PyTorch, {@code expected} if the key is still absent
     */
    public byte[] compareSet(String key, byte[] expected, byte[] desired) throws IOException {
        return ask(Command.of(Opcode.COMPARE_SET, encode(key), expected, desired), Connection::readValue);
    }

    /** Returns whether all the keys exist now. */
    public boolean check(List<String> keys) throws IOException {
        return ask(new Command(Opcode.CHECK, encode(keys)), Connection::readReady);
    }

    /** Waits for all the keys, and returns false if the time runs out first. */
    public boolean await(List<String> keys, Duration timeout) throws IOException {
        return await(new Command(Opcode.WAIT, encode(keys)), Deadline.after(timeout));
    }

    /** Removes a key, and returns whether it existed. */
    public boolean delete(String key) throws IOException {
        return ask(Command.of(Opcode.DELETE_KEY, encode(key)), Connection::readLong) != 0;
    }

    /** Returns the number of keys, among them the counter of {@link #joinAsWorker()}. */
    public long size() throws IOException {
        return ask(Command.of(Opcode.NUM_KEYS), Connection::readLong);
    }

    /**
     * Adds this rank to PyTorch's count of workers. Call it once: a PyTorch rank that hosts the store waits until all
     * ranks are counted.
     */
    public void joinAsWorker() throws IOException {
        ask(Command.of(Opcode.ADD, "init/".getBytes(UTF_8), Field.int64(1)), Connection::readLong);
    }

    /** Returns this end of the connection: an address of this host that the store's host can reach. */
    public InetAddress localAddress() {
        return pool.localAddress();
    }

    /** Closes the connections. Calls in progress fail with an {@link IOException}. */
    @Override
    public void close() {
        pool.close();
    }

    private <T> T ask(Command request, ConnectionPool.Exchange<T> readReply) throws IOException {
        return pool.exchange((connection, reply) -> {
            connection.send(request);
            return readReply.run(connection, reply);
        });
    }

    /** A write has no reply, so it is followed by a count of the keys, whose reply shows that the write has been applied. */
    private void write(Command request) throws IOException {
        pool.exchange((connection, reply) -> {
            connection.send(request, Command.of(Opcode.NUM_KEYS));
            return connection.readLong(reply);
        });
    }

    private boolean await(Command wait, Deadline deadline) throws IOException {
        return pool.longExchange((connection, _) -> {
            connection.send(wait);
            if (connection.awaitReply(deadline)) return connection.readReady(deadline);

            Deadline reply = pool.replyDeadline();
            connection.send(Command.of(Opcode.CANCEL_WAIT));
            boolean ready = connection.readReady(reply);
            // If the keys won the race, the cancellation's own answer still follows.
            if (ready) connection.readReady(reply);
            return ready;
        });
    }

    private static byte[] encode(String key) {
        return "/".concat(key).getBytes(UTF_8);
    }

    private static List<byte[]> encode(List<String> keys) {
        return keys.stream().map(StoreClient::encode).toList();
    }

    private static String describe(List<String> keys) {
        if (keys.size() == 1) return "key \"" + keys.getFirst() + "\"";
        if (keys.size() <= KEYS_IN_MESSAGE) return "keys " + keys;
        return "keys " + keys.subList(0, KEYS_IN_MESSAGE) + " and " + (keys.size() - KEYS_IN_MESSAGE) + " more";
    }
}
