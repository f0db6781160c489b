package io.ccl4j.conformance.cases;

import java.util.HashMap;
import java.util.Map;

/**
 * A promise, and a body that every rank of a fresh group runs to test it.
 *
 * @param ranks the size of that group or, if {@code takesAll}, its least size
 * @param slow whether it needs minutes or gigabytes, and so runs only at full depth
 * @param options for the group, where the backend knows them
 */
public record Case(
        String topic,
        String description,
        int ranks,
        boolean takesAll,
        boolean slow,
        Map<String, String> options,
        Body body) {

    /** One rank's part. It fails by throwing. */
    @FunctionalInterface
    public interface Body {
        void run(RankContext rank) throws Exception;
    }

    /** A case for exactly this many ranks. */
    static Case on(int ranks, String topic, String description, Body body) {
        return new Case(topic, description, ranks, false, false, Map.of(), body);
    }

    /** A case for all the ranks there are. */
    static Case onAll(int atLeast, String topic, String description, Body body) {
        return new Case(topic, description, atLeast, true, false, Map.of(), body);
    }

    Case with(String option, String value) {
        Map<String, String> more = new HashMap<>(options);
        more.put(option, value);
        return new Case(topic, description, ranks, takesAll, slow, Map.copyOf(more), body);
    }

    Case asSlow() {
        return new Case(topic, description, ranks, takesAll, true, options, body);
    }

    /** Makes a few MiB more than a communicator's buffer holds. */
    Case withSmallBuffers() {
        return with("HCCL_BUFFSIZE", "1").with("P2P_HCCL_BUFFSIZE", "1");
    }

    public String name() {
        return topic + ": " + description;
    }

    public boolean appliesTo(int worldSize) {
        return ranks <= worldSize;
    }

    /** It runs on the first so many ranks of the world. */
    public int groupSize(int worldSize) {
        return takesAll ? Math.max(ranks, worldSize) : ranks;
    }
}
