package io.ccl4j;

import io.ccl4j.internal.bootstrap.StoreAccess;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;

/**
 * The key-value store through which ranks find each other. It speaks the protocol of PyTorch's {@code TCPStore}, so
 * either end may be PyTorch's. Any thread may call. A key has up to 8,191 bytes and a value up to 8 MiB.
 */
public final class Store implements AutoCloseable {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);

    private final StoreAccess access;
    private final Duration timeout;

    private Store(StoreAccess access, Duration timeout) {
        this.access = access;
        this.timeout = timeout;
    }

    /** Serves a store on exactly this address until it is closed. Port 0 takes any free one: see {@link #port()}. */
    public static Store host(String address, int port) {
        return new Store(io(() -> StoreAccess.host(address, port, DEFAULT_TIMEOUT)), DEFAULT_TIMEOUT);
    }

    /** Like {@link #connect(String, int, Duration)}, with a timeout of 5 minutes. */
    public static Store connect(String host, int port) {
        return connect(host, port, DEFAULT_TIMEOUT);
    }

    /** Connects to a store, which may start later. The timeout holds for this and for every later call. */
    public static Store connect(String host, int port, Duration timeout) {
        return new Store(io(() -> StoreAccess.connect(host, port, timeout)), timeout);
    }

    public int port() {
        return access.port();
    }

    public void set(String key, byte[] value) {
        io(() -> {
            client().set(key, value);
            return key;
        });
    }

    /** Adds bytes to the end of a value, which is empty if the key is new. */
    public void append(String key, byte[] value) {
        io(() -> {
            client().append(key, value);
            return key;
        });
    }

    /** Waits until the key exists, for up to the store's timeout. */
    public byte[] get(String key) {
        return get(key, timeout);
    }

    /** Waits until the key exists, or throws {@link CclTimeoutException} at the limit. */
    public byte[] get(String key, Duration limit) {
        return io(() -> client().get(key, limit));
    }

    /** Adds to a counter, which starts at 0 and is stored as decimal text, and returns its new value. */
    public long add(String key, long amount) {
        return io(() -> client().add(key, amount));
    }

    /**
     * Sets the key if it has the expected value, where an empty one expects no key. Returns the value that it then has,
     * or {@code expected} if it still has none.
     */
    public byte[] compareSet(String key, byte[] expected, byte[] desired) {
        return io(() -> client().compareSet(key, expected, desired));
    }

    /** Whether all these keys exist now. */
    public boolean check(String... keys) {
        return io(() -> client().check(List.of(keys)));
    }

    /** Waits until all these keys exist. Returns false if the limit comes first. */
    public boolean await(Duration limit, String... keys) {
        return io(() -> client().await(List.of(keys), limit));
    }

    /** Removes a key, and tells whether it existed. */
    public boolean delete(String key) {
        return io(() -> client().delete(key));
    }

    /** The number of keys. */
    public long size() {
        return io(() -> client().size());
    }

    /** Disconnects, and ends the store if this is its host. Closing twice is harmless. */
    @Override
    public void close() {
        access.close();
    }

    StoreClient client() {
        return access.client();
    }

    private interface Request<T> {
        T send() throws IOException;
    }

    private static <T> T io(Request<T> request) {
        try {
            return request.send();
        } catch (SocketTimeoutException e) {
            throw new CclTimeoutException(String.valueOf(e.getMessage()), List.of());
        } catch (IOException e) {
            throw new CclException(String.valueOf(e.getMessage()), e);
        }
    }
}
