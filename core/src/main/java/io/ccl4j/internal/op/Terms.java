package io.ccl4j.internal.op;

import io.ccl4j.ReduceOp;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What the ranks of a collective must agree on. It travels as two numbers, and as words only after a mismatch. */
public final class Terms {
    static final String SENDS = "sends";
    static final String RECEIVES = "receives";

    /** One term, and those before it. */
    private record Term(String name, Object value, @Nullable Term previous) {}

    private final String operation;
    private Term last;
    private boolean exchange;
    private long hash;
    private long balance;

    private Terms(String operation) {
        this.operation = operation;
        last = new Term("the operation", operation, null);
        hash = mix(0, operation.hashCode());
    }

    public static Terms of(String operation) {
        return new Terms(operation);
    }

    public String operation() {
        return operation;
    }

    /** Adds a term that must be equal on all ranks. Its value is judged by {@code toString()}. */
    public Terms and(String name, Object value) {
        hash = mix(hash, hash(value.toString()));
        return list(name, value);
    }

    /** Like any other term, but quicker. */
    public Terms and(String name, Enum<?> value) {
        hash = mix(hash, value.name().hashCode());
        return list(name, value);
    }

    /** Like any other term, but quicker. */
    public Terms and(String name, ReduceOp op) {
        hash = mix(hash + op.kind().name().hashCode(), Double.doubleToLongBits(op.factor()));
        return list(name, op);
    }

    public Terms and(String name, long... values) {
        for (long value : values) hash = mix(hash, value);
        return list(name, values);
    }

    /** Adds how many elements this rank sends to each rank, and receives from each. */
    public Terms exchanging(int rank, long[] sends, long[] receives) {
        for (int peer = 0; peer < sends.length; peer++) {
            balance += mix(mix(mix(0, rank), peer), sends[peer]) - mix(mix(mix(0, peer), rank), receives[peer]);
        }
        exchange = true;
        return list(SENDS, sends).list(RECEIVES, receives);
    }

    /** Equal on all ranks if they agree. */
    public long hash() {
        return hash;
    }

    /** 64-bit FNV-1a. */
    public static long hash(String text) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < text.length(); i++) hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        return hash;
    }

    boolean isExchange() {
        return exchange;
    }

    /** Sums to 0 over all ranks if what each sends is what its peers receive. */
    long balance() {
        return balance;
    }

    /** A line for each term. */
    String describe() {
        var text = new StringBuilder();
        for (Term term = last; term != null; term = term.previous) {
            Object value = term.value;
            String words = value instanceof long[] numbers
                    ? Arrays.stream(numbers).mapToObj(Long::toString).collect(Collectors.joining(", "))
                    : value.toString().replace('\n', ' ');
            text.insert(0, term.name + "=" + words + "\n");
        }
        return text.toString();
    }

    static Map<String, String> parse(String description) {
        Map<String, String> terms = new LinkedHashMap<>();
        description.lines().map(line -> line.split("=", 2)).forEach(pair -> terms.put(pair[0], pair[pair.length - 1]));
        return terms;
    }

    private Terms list(String name, Object value) {
        last = new Term(name, value, last);
        return this;
    }

    private static long mix(long state, long value) {
        long mixed = (state + value + 1) * 0x9e3779b97f4a7c15L;
        mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L;
        return mixed ^ (mixed >>> 32);
    }
}
