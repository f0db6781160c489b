package io.ccl4j.internal.group;

import io.ccl4j.internal.op.Terms;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Who is in a group, and the id by which they all know it without having talked. */
public final class Members {
    private final String name;
    private final long id;
    private final int rank;
    private final List<Integer> inParent;
    private final int[] inWorld;
    private final Map<List<Integer>, Long> subgroupsMade = new ConcurrentHashMap<>();

    private Members(String name, long id, int rank, List<Integer> inParent, int[] inWorld) {
        this.name = name;
        this.id = id;
        this.rank = rank;
        this.inParent = inParent;
        this.inWorld = inWorld;
    }

    static Members world(int rank, int size) {
        return new Members(
                "world", 0, rank, upTo(size), IntStream.range(0, size).toArray());
    }

    /** The id ignores the order of the ranks, so that members who disagree on it still meet and find that out. */
    Members subgroup(int[] ranks) {
        List<Integer> chosen =
                ranks.length == 0 ? upTo(size()) : Arrays.stream(ranks).boxed().toList();
        check(chosen);
        List<Integer> sorted = chosen.stream().sorted().toList();
        long childId = Terms.hash(id + " " + sorted + " " + subgroupsMade.merge(sorted, 1L, Long::sum));
        return child(childId, chosen);
    }

    Members survivors(int[] ranks) {
        List<Integer> chosen = Arrays.stream(ranks).boxed().toList();
        return child(Terms.hash(id + " survivors " + chosen), chosen);
    }

    /** The id under which the members say whether they go on after a failure. */
    long ballotId() {
        return Terms.hash(id + " ballot");
    }

    private Members child(long childId, List<Integer> chosen) {
        int[] childInWorld = chosen.stream().mapToInt(member -> inWorld[member]).toArray();
        return new Members(name + chosen, childId, chosen.indexOf(rank), chosen, childInWorld);
    }

    private void check(List<Integer> chosen) {
        String refusal = "cannot make a group of " + chosen + ": ";
        if (chosen.stream().anyMatch(member -> member < 0 || member >= size())) {
            throw new IllegalArgumentException(refusal + describe());
        }
        if (Set.copyOf(chosen).size() < chosen.size())
            throw new IllegalArgumentException(refusal + "a rank is repeated");
        if (!chosen.contains(rank)) {
            throw new IllegalArgumentException(refusal + "only its members call newGroup, and this is rank " + rank);
        }
    }

    private static List<Integer> upTo(int size) {
        return IntStream.range(0, size).boxed().toList();
    }

    /** Says which ranks there are, for a caller who may have used the parent's numbers. */
    String describe() {
        String range = "this group has ranks 0 to " + (size() - 1);
        return id == 0 ? range : range + ", which are ranks " + inParent + " of its parent";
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

    public List<Integer> inParent() {
        return inParent;
    }

    long id() {
        return id;
    }

    int[] inWorld() {
        return inWorld;
    }
}
