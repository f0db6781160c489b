package io.ccl4j.internal.control;

import io.ccl4j.MismatchException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SequencedMap;

/** What ranks must agree on about a call. It travels as a {@code long}, and as words only after a mismatch. */
public interface CallFingerprint {
    /** Equal on the ranks whose calls fit together. */
    long hash();

    /** Whether each pair of ranks has its own counts, which no third rank knows, and which the hash cannot cover. */
    default boolean hasSplits() {
        return false;
    }

    /** With splits, a number that sums to 0 over all ranks if what each sends is what its peers receive. */
    default long splitBalance() {
        return 0;
    }

    /** With splits, whether this rank's are those of a call in which every part has one size. */
    default boolean hasEvenSplits() {
        return false;
    }

    /** Tells a call whose splits fit those of its peers whether they are {@linkplain #hasEvenSplits even} on every rank. */
    default void onSplitsAgreed(boolean evenOnAll) {}

    /** The call in words: the value of each term, by the name that an error message gives it. */
    SequencedMap<String, String> describe();

    /** Says how the calls differ, given the {@linkplain #describe() description} of each rank that took part. */
    default MismatchException explain(NavigableMap<Integer, Map<String, String>> calls) {
        return Mismatches.ofCollective(List.copyOf(calls.values()));
    }

    /** The fingerprint of an operation without tensors, whose terms are few and are judged by their text. */
    static CallFingerprint of(String operation, Map<String, String> more) {
        record OfTerms(long hash, SequencedMap<String, String> describe) implements CallFingerprint {}
        SequencedMap<String, String> terms = new LinkedHashMap<>();
        terms.put(Mismatches.OPERATION, operation);
        terms.putAll(more);
        return new OfTerms(hash(terms.toString()), terms);
    }

    /** Adds a value to a hash. */
    static long mix(long state, long value) {
        long mixed = (state + value + 1) * 0x9e3779b97f4a7c15L;
        mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L;
        return mixed ^ (mixed >>> 32);
    }

    /** 64-bit FNV-1a. */
    static long hash(String text) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < text.length(); i++) hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        return hash;
    }
}
