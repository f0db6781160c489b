package io.ccl4j.conformance.cases;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Answer;
import io.ccl4j.conformance.reference.Data;
import io.ccl4j.conformance.reference.Form;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * One rank's means for a case. A tensor made here comes with what it should hold afterwards. That is checked, and the
 * tensor closed, at the end of the {@linkplain #step step} or the case that made it.
 */
public final class Rank {
    /** Something that a case does. */
    @FunctionalInterface
    interface Action {
        void run() throws Exception;
    }

    private record Watched(String role, Tensor tensor, Form form, Answer answer) {}

    private final ProcessGroup group;
    private final boolean full;
    private final Function<String, List<String>> meeting;
    private List<Watched> watched = new ArrayList<>();
    private List<Tensor> owned = new ArrayList<>();
    private String label = "";

    /** {@code meeting} waits for the group's ranks without using the backend, and returns the note of each. */
    public Rank(ProcessGroup group, boolean full, Function<String, List<String>> meeting) {
        this.group = group;
        this.full = full;
        this.meeting = meeting;
    }

    public void run(Case.Body body) throws Exception {
        scope(() -> body.run(this));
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

    /** Waits until all ranks are here. */
    void meet() {
        var _ = meet("");
    }

    List<String> meet(String note) {
        return meeting.apply(note);
    }

    /** Runs a part of a case, which a failure names. */
    void step(Object name, Action action) {
        String outer = label;
        label = name.toString();
        try {
            scope(action);
        } catch (Exception | AssertionError e) {
            throw new AssertionError(name + ": " + (e instanceof AssertionError ? e.getMessage() : e), e);
        } finally {
            label = outer;
        }
    }

    /** The same on every rank that is in a step of the same name and gives the same key. */
    long seed(int key) {
        return ((long) label.hashCode() << 32) + key;
    }

    Data random(int key, DType type, long... shape) {
        return Data.random(seed(key), type, shape);
    }

    /** A tensor that must stay as it is. */
    Tensor input(Data data, Form form) {
        return watch("the input", data, data, form);
    }

    /** A tensor that must be overwritten with the answer. */
    Tensor output(Answer answer, Form form) {
        return watch("the output", answer.decoy(), answer, form);
    }

    Tensor inPlace(Data before, Answer after, Form form) {
        return watch("the tensor", before, after, form);
    }

    /** A tensor of which nothing is expected. */
    Tensor tensor(Data data, Form form) {
        return form.create(device(), data, owned::add);
    }

    Tensor own(Tensor tensor) {
        owned.add(tensor);
        return tensor;
    }

    private Tensor watch(String role, Data before, Answer after, Form form) {
        Tensor tensor = tensor(before, form);
        watched.add(new Watched(role + " " + before + " " + form, tensor, form, after));
        return tensor;
    }

    private void scope(Action action) throws Exception {
        List<Watched> outerWatched = watched;
        List<Tensor> outerOwned = owned;
        watched = new ArrayList<>();
        owned = new ArrayList<>();
        try {
            action.run();
            watched.forEach(Rank::verify);
        } finally {
            owned.forEach(Tensor::close);
            watched = outerWatched;
            owned = outerOwned;
        }
    }

    private static void verify(Watched each) {
        try {
            each.answer.check(each.form.read(each.tensor));
        } catch (AssertionError e) {
            throw new AssertionError("in " + each.role + ", " + e.getMessage(), e);
        }
    }
}
