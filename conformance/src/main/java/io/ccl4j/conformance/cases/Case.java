package io.ccl4j.conformance.cases;

import java.util.HashMap;
import java.util.Map;

/**
 * A behaviour that every backend must have, and the code that every rank of a fresh group runs to test it.
 *
 * @param ranks the size of that group or, if {@code takesAll}, its minimum size
 * @param slow whether the case needs minutes or gigabytes, and so runs only at full depth
 * @param options the group's options; those that the backend does not know are dropped
 */
public record Case(
        String topic,
        String description,
        int ranks,
        boolean takesAll,
        boolean slow,
        Map<String, String> options,
        Body body) {

    /** The code that each rank runs. It fails by throwing. */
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

    /** Shrinks the communicator's buffers to 1 MiB, so that a message of a few MiB exceeds them. */
    Case withSmallBuffers() {
        return with("HCCL_BUFFSIZE", "1").with("P2P_HCCL_BUFFSIZE", "1");
    }

    public String name() {
        return topic + ": " + description;
    }

    public boolean appliesTo(int worldSize) {
        return ranks <= worldSize;
    }

    /** The number of ranks in the case's group, which takes the lowest ranks of the world. */
    public int groupSize(int worldSize) {
        return takesAll ? Math.max(ranks, worldSize) : ranks;
    }
}
