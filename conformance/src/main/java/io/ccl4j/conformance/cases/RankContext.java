package io.ccl4j.conformance.cases;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Expected;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.zip.CRC32C;

/**
 * What one rank of a case works with: its group, and the tensors that it makes. A tensor made here is registered with
 * the values that it should end up holding. At the end of the {@linkplain #step step} or the case that made it, the
 * values are checked and the tensor is closed.
 */
public final class RankContext {
    /** A piece of a case, which may throw. */
    @FunctionalInterface
    interface Action {
        void run() throws Exception;
    }

    private record Expectation(String role, Tensor tensor, TensorLayout layout, Expected expected) {}

    private ProcessGroup group;
    private final boolean full;
    private final Function<String, List<String>> barrier;
    private final Store store;
    private final ProcessGroup.Builder settings;
    private List<Expectation> expectations = new ArrayList<>();
    private List<Tensor> owned = new ArrayList<>();
    private String label = "";
    private String skipReason = "";
    private final StringJoiner digests = new StringJoiner("\n");

    /**
     * @param barrier waits for the group's ranks without using the backend, and all-gathers one string from each
     * @param store one that all ranks have
     * @param settings those with which this rank has joined the world
     */
    public RankContext(
            ProcessGroup group,
            boolean full,
            Function<String, List<String>> barrier,
            Store store,
            ProcessGroup.Builder settings) {
        this.group = group;
        this.full = full;
        this.barrier = barrier;
        this.store = store;
        this.settings = settings;
    }

    /** Returns why the case does not apply to this backend, or the empty string if it has passed. */
    public String run(Case.Body body) throws Exception {
        scope(() -> body.run(this));
        compareDigests(barrier.apply(digests.toString()));
        return skipReason;
    }

    ProcessGroup group() {
        return group;
    }

    int id() {
        return group.rank();
    }

    int size() {
        return group.size();
    }

    Device device() {
        return group.device();
    }

    /** Whether sweeps should take every combination, and not a sample. */
    boolean full() {
        return full;
    }

    /** Marks the case as skipped, because the backend has declared that it does not support what the case tests. */
    void notApplicable(String reason) {
        skipReason = reason;
    }

    /** Waits for all ranks of the case, through the store rather than the backend under test. */
    void storeBarrier() {
        var _ = barrier.apply("");
    }

    /** Like {@link #storeBarrier}, and returns every rank's note. */
    List<String> storeAllGather(String note) {
        return barrier.apply(note);
    }

    Store store() {
        return store;
    }

    /** Waits for a group that grows through {@link #store}. */
    ProcessGroup joinAsNewcomer() {
        return settings.store(store).join();
    }

    /** Runs a part of a case. The message of a failure starts with the name of the step. */
    void step(Object name, Action action) {
        String outer = label;
        label = outer + "/" + name;
        try {
            scope(action);
        } catch (Exception | AssertionError e) {
            throw new AssertionError(name + ": " + (e instanceof AssertionError ? e.getMessage() : e), e);
        } finally {
            label = outer;
        }
    }

    /**
     * Runs a step with a subgroup in place of the group, and then closes the subgroup. {@link #storeBarrier} still
     * waits for all ranks of the case.
     */
    void within(ProcessGroup subgroup, Action action) {
        ProcessGroup outer = group;
        group = subgroup;
        try (subgroup) {
            step("on ranks " + Arrays.toString(subgroup.parentRanks()), action);
        } finally {
            group = outer;
        }
    }

    /** Adds to an expectation that all ranks in this step get exactly the same bits. */
    Expected shared(Expected expected) {
        String name = label + " #" + expectations.size();
        return new Expected() {
            @Override
            public TensorData poison() {
                return expected.poison();
            }

            @Override
            public void check(TensorData actual) {
                expected.check(actual);
                var digest = new CRC32C();
                digest.update(actual.bytes());
                digests.add(digest.getValue() + " " + name);
            }
        };
    }

    /** A random seed, which is the same on every rank that is in a step of the same name and gives the same key. */
    long seed(int key) {
        return ((long) label.hashCode() << 32) + key;
    }

    TensorData random(int key, DType type, long... shape) {
        return TensorData.random(seed(key), type, shape);
    }

    /** A tensor that must stay as it is. */
    Tensor input(TensorData data, TensorLayout layout) {
        return expect("the input", data, data, layout);
    }

    /** A tensor that must be overwritten with the expected values. */
    Tensor output(Expected expected, TensorLayout layout) {
        return expect("the output", expected.poison(), expected, layout);
    }

    Tensor inPlace(TensorData before, Expected after, TensorLayout layout) {
        return expect("the tensor", before, after, layout);
    }

    /** A tensor whose final values are not checked. */
    Tensor tensor(TensorData data, TensorLayout layout) {
        return layout.create(device(), data, owned::add);
    }

    /** Drops what is expected of this step's tensors, for a call that must fail. */
    void expectNothing() {
        expectations.clear();
    }

    Tensor own(Tensor tensor) {
        owned.add(tensor);
        return tensor;
    }

    private Tensor expect(String role, TensorData before, Expected after, TensorLayout layout) {
        Tensor tensor = tensor(before, layout);
        expectations.add(new Expectation(role + " " + before + " " + layout, tensor, layout, after));
        return tensor;
    }

    private void scope(Action action) throws Exception {
        List<Expectation> outerExpectations = expectations;
        List<Tensor> outerOwned = owned;
        expectations = new ArrayList<>();
        owned = new ArrayList<>();
        try {
            action.run();
            expectations.forEach(RankContext::verify);
        } finally {
            owned.forEach(Tensor::close);
            expectations = outerExpectations;
            owned = outerOwned;
        }
    }

    private static void compareDigests(List<String> ofRanks) {
        Map<String, String> first = new HashMap<>();
        ofRanks.stream().flatMap(String::lines).map(line -> line.split(" ", 2)).forEach(words -> {
            String earlier = first.computeIfAbsent(words[1], _ -> words[0]);
            Checks.check(earlier.equals(words[0]), words[1] + ": the ranks got different bits");
        });
    }

    private static void verify(Expectation each) {
        try {
            each.expected.check(each.layout.read(each.tensor));
        } catch (AssertionError e) {
            throw new AssertionError("in " + each.role + ", " + e.getMessage(), e);
        }
    }
}
