package io.ccl4j.internal.call;

import static java.util.stream.Collectors.joining;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.Mismatches;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.ElementTypes;
import io.ccl4j.internal.util.ErrorText;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A collective, in the one form that every dispatcher takes: an output and an input, each made of parts. The method
 * named after the collective fills the call in, and may be used again once the call has been released.
 */
public final class CollectiveCall extends Call implements CallFingerprint {
    private Kind kind = Kind.BARRIER;
    private DType type = DType.UINT8;
    private Operand out = Operand.NONE;
    private Operand in = Operand.NONE;
    private int root;
    private boolean splitsEvenOnAll;
    private ReduceOp op = ReduceOp.SUM;
    private boolean mixed;

    /** A bit for each type whose reduction the device leaves to the host. */
    private long reducedOnHost;

    /** The fingerprint, or 0 until it is first asked for. */
    private long hash;

    private boolean namesSplits;
    private @Nullable Runnable restriction;

    public CollectiveCall(ArgumentChecks checks, CallMode mode) {
        super(checks, mode);
        collective = true;
    }

    public void broadcast(Operand tensor, int from) {
        if (checks.isRoot(from)) set(Kind.BROADCAST, Operand.NONE, tensor, from, ReduceOp.SUM);
        else set(Kind.BROADCAST, tensor, Operand.NONE, from, ReduceOp.SUM);
    }

    public void allReduce(Operand tensors, ReduceOp reduction) {
        set(Kind.ALL_REDUCE, tensors, tensors, 0, reduction);
    }

    public void reduce(Operand tensor, int to, ReduceOp reduction) {
        set(Kind.REDUCE, checks.isRoot(to) ? tensor : Operand.NONE, tensor, to, reduction);
    }

    public void allGather(Operand parts, Operand own) {
        checkOwnPart(parts, own.total());
        set(Kind.ALL_GATHER, parts, own, 0, ReduceOp.SUM);
    }

    public void reduceScatter(Operand own, Operand parts, ReduceOp reduction) {
        checkOwnPart(parts, own.total());
        set(Kind.REDUCE_SCATTER, own, parts, 0, reduction);
    }

    /** Off the root, {@code parts} is {@link Operand#none}. */
    public void gather(Operand parts, View own, int to) {
        if (checks.isRoot(to)) checkOwnPart(parts, own.numel());
        set(Kind.GATHER, parts, Operand.onlyFor(to, checks.members().size(), own), to, ReduceOp.SUM);
    }

    /** Off the root, {@code parts} is {@link Operand#none}. */
    public void scatter(View own, Operand parts, int from) {
        if (checks.isRoot(from)) checkOwnPart(parts, own.numel());
        set(Kind.SCATTER, Operand.onlyFor(from, checks.members().size(), own), parts, from, ReduceOp.SUM);
    }

    public void allToAll(Operand received, Operand sent) {
        checkOwnPart(received, sent.counts()[checks.members().rank()]);
        set(Kind.ALL_TO_ALL, received, sent, 0, ReduceOp.SUM);
    }

    /** Notes whether the program has named the splits of the all-to-all that is filled in next, even equal ones. */
    public void setNamesSplits(boolean named) {
        namesSplits = named;
    }

    public boolean namesSplits() {
        return kind == Kind.ALL_TO_ALL && namesSplits;
    }

    /** Adds a check that the call must pass each time that it is filled in. */
    public void restrict(Runnable check) {
        restriction = check;
    }

    public void barrier() {
        set(Kind.BARRIER, Operand.NONE, Operand.NONE, 0, ReduceOp.SUM);
    }

    private void checkOwnPart(Operand parts, long elements) {
        int rank = checks.members().rank();
        if (parts.counts()[rank] == elements) return;
        throw new IllegalArgumentException("rank " + rank + "'s own part has "
                + ErrorText.part(parts.counts()[rank], parts.rowSize()) + " on one side of the call and "
                + ErrorText.part(elements, parts.rowSize()) + " on the other"
                + checks.members().inWorld(List.of()));
    }

    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    private void set(Kind newKind, Operand output, Operand input, int newRoot, ReduceOp reduction) {
        if (kind != newKind) kind = newKind;
        if (name != kind.method()) name = kind.method();
        out = output;
        in = input;
        root = newRoot;
        if (op != reduction) op = reduction;
        reducedOnHost = 0;
        hash = 0;
        mixed = false;
        DType newType = kind == Kind.BARRIER
                ? DType.UINT8
                : (in.tensors().isEmpty() ? out : in).first().dtype();
        if (type != newType) type = newType;
        bytes = Math.max(in.total(), out.total()) * type.byteSize();
        if (kind == Kind.ALL_REDUCE && in.tensors().size() > 1) allowMixedTypes();
        checkAndPin();
    }

    private void allowMixedTypes() {
        bytes = 0;
        for (View view : in.tensors()) {
            Reducers.of(view.dtype(), op);
            bytes += view.byteSize();
            mixed |= view.dtype() != type;
            if (view.dtype().byteSize() > type.byteSize()) type = view.dtype();
        }
    }

    @Override
    void checkAndPinTensors() {
        // Looking up the reducer refuses a reduction that means nothing for the type.
        if (kind.reduces()) Reducers.of(type, op);
        pin(out, true);
        if (!isInPlace()) pin(in, false);
        ArgumentChecks.checkOutputsApart(out.tensors());
        if (restriction != null) restriction.run();
    }

    private void pin(Operand operand, boolean written) {
        for (int i = 0; i < operand.tensors().size(); i++) {
            View view = operand.tensors().get(i);
            if (view.dtype() != type && !mixed) {
                throw new IllegalArgumentException("the tensors of " + kind.method()
                        + " must have one type, but there are " + type + " and " + view.dtype());
            }
            pin(view, written);
        }
    }

    @Override
    public List<Block> release(boolean failed) {
        out = Operand.NONE;
        in = Operand.NONE;
        return super.release(failed);
    }

    public Kind kind() {
        return kind;
    }

    /** The type of the tensors, or the widest if they are {@linkplain #isMixed() mixed}. */
    public DType type() {
        return type;
    }

    /** Whether it is an all-reduce of a list whose tensors differ in type. */
    public boolean isMixed() {
        return mixed;
    }

    public Operand out() {
        return out;
    }

    public Operand in() {
        return in;
    }

    /** The root, or 0 if the collective has none. */
    public int root() {
        return root;
    }

    /** The reduction, or {@code SUM} if the collective reduces nothing. */
    public ReduceOp op() {
        return op;
    }

    /** Whether the result replaces the input. Two operands that only look alike may overlap, but are not in place. */
    @SuppressWarnings("ReferenceEquality")
    public boolean isInPlace() {
        return out == in;
    }

    /**
     * Notes that the device leaves the reduction to the host. The ranks must agree on that, as their calls then differ.
     */
    public void setReducesOnHost(DType reduced) {
        reducedOnHost |= 1L << ElementTypes.code(reduced);
        hash = 0;
    }

    /** Whether no rank has anything to move. */
    public boolean isEmpty() {
        return bytes == 0 && !hasSplits();
    }

    /**
     * Whether the ranks compare the call. For a barrier that is all there is to do, so it happens with checks off too.
     */
    public boolean isChecked() {
        return checks.settings().checks() || kind == Kind.BARRIER;
    }

    @Override
    public long hash() {
        if (hash == 0) hash = hashOfTerms();
        return hash;
    }

    @SuppressWarnings("EnumOrdinal") // All ranks speak one version of the protocol.
    private long hashOfTerms() {
        long hash = (long) root << 32
                | kind.ordinal() << 16
                | type.ordinal() << 8
                | op.kind().ordinal();
        hash = CallFingerprint.mix(hash, 0);
        if (reducedOnHost != 0) hash = CallFingerprint.mix(hash, reducedOnHost);
        if (op.factor() != 1) hash = CallFingerprint.mix(hash, Double.doubleToRawLongBits(op.factor()));
        if (hasSplits()) return hash;
        for (long count : commonOperand().counts()) hash = CallFingerprint.mix(hash, count);
        if (mixed) hash = CallFingerprint.mix(hash, CallFingerprint.hash(types()));
        return comparesShapes() ? CallFingerprint.mix(hash, CallFingerprint.hash(shapes().common())) : hash;
    }

    @Override
    public boolean hasSplits() {
        return kind == Kind.GATHER || kind == Kind.SCATTER || kind == Kind.ALL_TO_ALL;
    }

    @Override
    public boolean hasEvenSplits() {
        return isEven(in.counts()) && (kind == Kind.SCATTER || (kind == Kind.ALL_TO_ALL && isEven(out.counts())));
    }

    @Override
    public void onSplitsAgreed(boolean evenOnAll) {
        splitsEvenOnAll = evenOnAll;
    }

    /** Whether the check has shown that all parts have one size, on all ranks. No rank can tell that by itself. */
    public boolean areSplitsEvenOnAll() {
        return splitsEvenOnAll;
    }

    public static boolean isEven(long[] counts) {
        for (long count : counts) {
            if (count != counts[0]) return false;
        }
        return true;
    }

    @Override
    public long splitBalance() {
        int rank = checks.members().rank();
        long balance = 0;
        for (int peer = 0; peer < in.counts().length; peer++) {
            balance += hashOfMessage(rank, peer, in.counts()[peer]) - hashOfMessage(peer, rank, out.counts()[peer]);
        }
        if (!comparesShapes()) return balance;
        List<String> sent = shapes().perRank(in);
        List<String> received = shapes().perRank(out);
        for (int peer = 0; peer < sent.size(); peer++) {
            balance += hashOfMessage(rank, peer, CallFingerprint.hash(sent.get(peer)))
                    - hashOfMessage(peer, rank, CallFingerprint.hash(received.get(peer)));
        }
        return balance;
    }

    @Override
    public SequencedMap<String, String> describe() {
        SequencedMap<String, String> terms = new LinkedHashMap<>();
        terms.put(Mismatches.OPERATION, kind.method());
        if (kind == Kind.BARRIER) return terms;
        terms.put("the type", types());
        if (!hasSplits())
            terms.put(
                    "the number of elements", ErrorText.numbers(commonOperand().counts()));
        if (!hasSplits() && comparesShapes()) terms.put("the shape", shapes().common());
        if (kind.hasRoot()) terms.put("the root", String.valueOf(root));
        if (kind.reduces()) terms.put("the reduction", op.toString());
        terms.put("the arithmetic", reducedOnHost == 0 ? "DEVICE" : mixed ? "HOST for " + typesOnHost() : "HOST");
        if (hasSplits()) {
            terms.putAll(Mismatches.describeSplits(true, in.counts(), in.rowSize()));
            terms.putAll(Mismatches.describeSplits(false, out.counts(), out.rowSize()));
        }
        if (hasSplits() && comparesShapes())
            terms.putAll(Mismatches.describeShapes(shapes().perRank(in), shapes().perRank(out)));
        return terms;
    }

    /** The operand whose parts every rank knows, in a collective without splits. */
    Operand commonOperand() {
        return kind == Kind.ALL_GATHER || in.tensors().isEmpty() ? out : in;
    }

    private boolean comparesShapes() {
        return checks.settings().shapes() && kind != Kind.BARRIER;
    }

    private PartShapes shapes() {
        return new PartShapes(this, checks.members().rank());
    }

    private String types() {
        return mixed ? in.tensors().stream().map(view -> view.dtype().name()).collect(joining(", ")) : type.name();
    }

    private List<DType> typesOnHost() {
        return Stream.of(DType.values())
                .filter(each -> (reducedOnHost >>> ElementTypes.code(each) & 1) != 0)
                .toList();
    }

    private static long hashOfMessage(int from, int to, long count) {
        return CallFingerprint.mix(CallFingerprint.mix(0, (long) from << 32 | to), count);
    }
}
