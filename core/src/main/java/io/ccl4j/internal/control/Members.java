package io.ccl4j.internal.control;

import io.ccl4j.internal.util.ErrorText;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ranks of a group, and an id that they can all work out without a message. */
public final class Members {
    private final String name;
    private final int generation;
    private final long id;
    private final int rank;
    private volatile int[] inParent;
    private final int[] inWorld;
    private final List<String> hostsOfWorld;

    /** How many subgroups have been made of each set of ranks, by the set's hash. */
    private final Map<Long, Long> subgroupsMade = new ConcurrentHashMap<>();

    private Members(
            String name, int generation, long id, int rank, int[] inParent, int[] inWorld, List<String> hostsOfWorld) {
        this.name = name;
        this.generation = generation;
        this.id = id;
        this.rank = rank;
        this.inParent = inParent;
        this.inWorld = inWorld;
        this.hostsOfWorld = hostsOfWorld;
    }

    /** {@code hosts} names the host of each rank. */
    public static Members world(int rank, List<String> hosts) {
        int[] all = IntStream.range(0, hosts.size()).toArray();
        return new Members("world", 1, 0, rank, all, all, hosts);
    }

    /** This world, as the one that a group of {@code oldSize} has grown into. */
    public Members grownFrom(int oldSize, int newGeneration) {
        int[] before = IntStream.of(inWorld)
                .map(member -> member < oldSize ? member : -1)
                .toArray();
        return new Members(name + "#" + newGeneration, newGeneration, id, rank, before, inWorld, hostsOfWorld);
    }

    /** The number of the world that this group belongs to: 1 after init, and one more after each growth. */
    public int generation() {
        return generation;
    }

    /** The id ignores the order of the ranks, so that members who disagree on the order still meet and find out. */
    public Members subgroup(int[] ranks) {
        int[] chosen = ranks.length == 0 ? IntStream.range(0, size()).toArray() : ranks.clone();
        int[] sorted = IntStream.of(chosen).sorted().distinct().toArray();
        String refusal = "cannot make a group of " + Arrays.toString(chosen) + ": ";
        if (sorted[0] < 0 || sorted[sorted.length - 1] >= size())
            throw new IllegalArgumentException(refusal + describe());
        if (sorted.length < chosen.length) throw new IllegalArgumentException(refusal + "a rank is repeated");
        if (Arrays.binarySearch(sorted, rank) < 0) {
            throw new IllegalArgumentException(
                    refusal + "only its members call newGroup, and this is rank " + rank + inWorld(List.of()));
        }
        long set = CallFingerprint.hash(id + " " + Arrays.toString(sorted));
        return child(CallFingerprint.mix(set, subgroupsMade.merge(set, 1L, Long::sum)), chosen);
    }

    public Members survivors(int[] ranks) {
        return child(CallFingerprint.hash(id + " survivors " + Arrays.toString(ranks)), ranks);
    }

    /** Takes the parent's parent for this group's own, since the program has never seen the parent. */
    public void passOver(Members parent) {
        int[] inGrandparent = parent.inParent;
        inParent = IntStream.of(inParent).map(member -> inGrandparent[member]).toArray();
    }

    private Members child(long childId, int[] chosen) {
        int own = IntStream.range(0, chosen.length)
                .filter(i -> chosen[i] == rank)
                .findFirst()
                .orElseThrow();
        int[] childInWorld = IntStream.of(chosen).map(this::worldRank).toArray();
        return new Members(
                name + Arrays.toString(chosen), generation, childId, own, chosen, childInWorld, hostsOfWorld);
    }

    public String name() {
        return name;
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return inWorld.length;
    }

    public int worldRank(int member) {
        return inWorld[member];
    }

    String host(int member) {
        return hostsOfWorld.get(inWorld[member]);
    }

    public int[] parentRanks() {
        return inParent.clone();
    }

    /** The ranks other than this one. */
    public List<Integer> others() {
        return IntStream.range(0, size()).filter(other -> other != rank).boxed().toList();
    }

    /** The other ranks of a call with one peer, or with {@link ControlPlane#ALL}. */
    public List<Integer> partners(int peer) {
        return peer == ControlPlane.ALL ? others() : List.of(peer);
    }

    /** Says which ranks there are, for a caller who may have used the numbers of the parent or of the world. */
    public String describe() {
        String range = "this group has ranks 0 to " + (size() - 1);
        if (id == 0) return range;
        return range + ", which are ranks " + Arrays.toString(inParent) + " of its parent and world ranks "
                + Arrays.toString(inWorld);
    }

    /** What a message about a subgroup adds: the world ranks of these members and of this rank. */
    public String inWorld(Collection<Integer> members) {
        if (id == 0) return "";
        return Stream.concat(members.stream().limit(ErrorText.MOST_RANKS), Stream.of(rank))
                .filter(member -> member >= 0 && member < size())
                .distinct()
                .sorted()
                .map(member -> "rank " + member + " is world rank " + inWorld[member])
                .collect(Collectors.joining(", ", " (in this group, ", ")"));
    }

    long id() {
        return id;
    }

    int[] worldRanks() {
        return inWorld;
    }
}
