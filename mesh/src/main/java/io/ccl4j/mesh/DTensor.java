package io.ccl4j.mesh;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Shard;
import io.ccl4j.mesh.internal.CallCheck;
import io.ccl4j.mesh.internal.PendingCollectives;
import io.ccl4j.mesh.internal.Placements;
import io.ccl4j.mesh.internal.Redistributor;
import io.ccl4j.mesh.internal.WorkingTensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/**
 * One rank's handle on a tensor that is spread over a mesh, with a {@link Placement} for each of the mesh's dimensions.
 *
 * {@snippet :
 * try (DTensor rows = DTensor.distribute(tensor, mesh, Placement.shard(0));
 *         DTensor columns = rows.redistribute(Placement.shard(1))) {
 *     IO.println(columns.local());
 * }
 * }
 *
 * <p>A DTensor owns its local tensor. {@link #distribute}, {@link #redistribute} and {@link #full} always make a new
 * tensor, in the format of the old one, which the caller closes. They are collectives: all ranks of the mesh call them
 * in one order, with the same placements.
 *
 * <p>{@link #distribute} and {@code fromLocal} compare the ranks' types, global shapes and placements over host links.
 * If any rank refuses its own arguments, all ranks throw an exception that names that rank and the cause, and the mesh
 * stays usable.
 *
 * <p>Later calls add no such messages, and so rely on all ranks giving the same arguments. If such a call fails on some
 * ranks only, the ranks that need their data get a {@link MismatchException} at once.
 */
public final class DTensor implements AutoCloseable {
    private static final String DISAGREEMENT = "the ranks describe different tensors";

    private final Tensor local;
    private final DeviceMesh mesh;
    private final long[] shape;
    private final List<Placement> placements;
    private volatile boolean closed;

    private DTensor(Tensor local, DeviceMesh mesh, long[] shape, List<Placement> placements) {
        this.local = local;
        this.mesh = mesh;
        this.shape = shape;
        this.placements = placements;
    }

    /** Like {@link #distribute(Tensor, DeviceMesh, List)}. */
    public static DTensor distribute(Tensor tensor, DeviceMesh mesh, Placement... placements) {
        return distribute(tensor, mesh, Arrays.asList(placements));
    }

    /**
     * Spreads the values of the mesh's first rank, with at most one scatter or broadcast for each mesh dimension. The
     * other ranks give a tensor of the same type and shape, whose values are not read. The tensor may be on any device,
     * and stays the caller's.
     *
     * @throws MismatchException if the ranks differ in type, shape or placements; the mesh stays usable
     */
    public static DTensor distribute(Tensor tensor, DeviceMesh mesh, List<Placement> placements) {
        record Checked(WorkingTensor piece, List<Placement> target) {}
        Checked checked = CallCheck.run(
                "distribute",
                mesh.groups(),
                () -> {
                    List<Placement> target = check(mesh, tensor.dtype(), tensor.shape(), placements);
                    return new Checked(new WorkingTensor(tensor, mesh.device()), target);
                },
                own -> "distribute " + describe(tensor.dtype(), tensor.shape(), own.target()),
                DISAGREEMENT);
        long[] shape = tensor.shape();
        var pending = new PendingCollectives();
        try (WorkingTensor piece = checked.piece()) {
            Redistributor.fromFirstRank(mesh, shape, checked.target(), pending).run(piece);
            return new DTensor(piece.take(), mesh, shape, checked.target());
        } catch (RuntimeException | Error e) {
            pending.abandon(e);
            throw e;
        }
    }

    /** Like {@link #fromLocal(Tensor, DeviceMesh, List)}. */
    public static DTensor fromLocal(Tensor local, DeviceMesh mesh, Placement... placements) {
        return fromLocal(local, mesh, Arrays.asList(placements));
    }

    /** Like {@link #fromLocal(Tensor, DeviceMesh, long[], List)}, where every rank's piece has the same shape. */
    public static DTensor fromLocal(Tensor local, DeviceMesh mesh, List<Placement> placements) {
        return checkOnAllRanks(
                mesh,
                () -> fromLocalUnchecked(local, mesh, globalShapeOfEvenPieces(local, mesh, placements), placements),
                DISAGREEMENT + " (for uneven pieces, give fromLocal the global shape)");
    }

    /** Like {@link #fromLocal(Tensor, DeviceMesh, long[], List)}. */
    public static DTensor fromLocal(Tensor local, DeviceMesh mesh, long[] globalShape, Placement... placements) {
        return fromLocal(local, mesh, globalShape, Arrays.asList(placements));
    }

    /**
     * Declares a tensor on the mesh's device to be this rank's {@linkplain LocalSlice slice}. All ranks of the mesh
     * call this. No values are copied or sent, so nothing checks that replicas are equal.
     *
     * <p>The result takes the tensor over, and closes it. To lend a tensor instead, give a view of it. If this throws,
     * the tensor stays the caller's.
     *
     * @throws IllegalArgumentException on every rank, if any rank's tensor has the wrong shape or device
     * @throws MismatchException if the ranks differ in type, global shape or placements; the mesh stays usable
     */
    public static DTensor fromLocal(Tensor local, DeviceMesh mesh, long[] globalShape, List<Placement> placements) {
        return checkOnAllRanks(mesh, () -> fromLocalUnchecked(local, mesh, globalShape, placements), DISAGREEMENT);
    }

    /** Like {@link #fromLocalUnchecked(Tensor, DeviceMesh, long[], List)}. */
    public static DTensor fromLocalUnchecked(
            Tensor local, DeviceMesh mesh, long[] globalShape, Placement... placements) {
        return fromLocalUnchecked(local, mesh, globalShape, List.of(placements));
    }

    /**
     * Like {@link #fromLocal(Tensor, DeviceMesh, long[], List)}, but it needs no other rank, and so cannot tell if they
     * disagree. It suits an operator, whose result's shape and placements follow from those of its operands.
     */
    public static DTensor fromLocalUnchecked(
            Tensor local, DeviceMesh mesh, long[] globalShape, List<Placement> placements) {
        long[] shape = globalShape.clone();
        var result = new DTensor(local, mesh, shape, check(mesh, local.dtype(), shape, placements));
        long[] expected = result.slice().shape();
        if (!Arrays.equals(result.local().shape(), expected)) {
            throw new IllegalArgumentException("rank " + mesh.rank() + "'s piece of " + result + " has shape "
                    + Arrays.toString(expected) + ", but the local tensor has " + Arrays.toString(local.shape()));
        }
        if (!local.device().equals(mesh.device())) {
            throw new IllegalArgumentException("the local tensor is on " + local.device() + ", but the mesh is on "
                    + mesh.device() + "; use to(mesh.device())");
        }
        return result;
    }

    public DeviceMesh mesh() {
        return mesh;
    }

    /** One for each dimension of the mesh. No shard's dimension is negative. */
    public List<Placement> placements() {
        return placements;
    }

    public DType dtype() {
        return local.dtype();
    }

    /** The global shape. */
    public long[] shape() {
        return shape.clone();
    }

    /** Where this rank's piece lies in the global tensor. */
    public LocalSlice slice() {
        return LocalSlice.of(shape, mesh.shape(), mesh.rank(), placements);
    }

    /**
     * A writable view of this rank's piece. Closing the view frees nothing, and closing this DTensor invalidates the
     * view.
     */
    public Tensor local() {
        if (closed) throw new IllegalStateException("the DTensor is closed");
        return WorkingTensor.borrow(local);
    }

    /** The global tensor, on every rank. */
    public Tensor full() {
        return move(Placements.replicated(placements.size()));
    }

    /** Like {@link #redistribute(List)}. */
    public DTensor redistribute(Placement... placements) {
        return redistribute(List.of(placements));
    }

    /**
     * The same global tensor with other placements.
     *
     * @throws IllegalArgumentException if a mesh dimension would become partial, or change its reduction
     */
    public DTensor redistribute(List<Placement> placements) {
        List<Placement> target = Placements.normalize(placements, mesh.shape(), shape);
        for (int meshDim = 0; meshDim < target.size(); meshDim++) {
            if (target.get(meshDim) instanceof Partial partial && !partial.equals(this.placements.get(meshDim))) {
                throw new IllegalArgumentException("cannot redistribute " + this + " to " + target
                        + ": redistribute keeps or resolves a partial placement, but never makes one; use fromLocal");
            }
        }
        return new DTensor(move(target), mesh, shape, target);
    }

    /** Closes the local tensor. It needs no other rank, and closing twice is harmless. */
    @Override
    public void close() {
        closed = true;
        local.close();
    }

    /**
     * Such as {@code FLOAT32[8, 8] as [shard(0)] on mesh [4]}. The values are left out, since getting them would need
     * the other ranks.
     */
    @Override
    public String toString() {
        return describe(dtype(), shape, placements) + " on " + mesh;
    }

    private Tensor move(List<Placement> target) {
        mesh.checkOpen();
        var pending = new PendingCollectives();
        Redistributor redistributor = Redistributor.between(mesh, shape, placements, target, pending);
        try (var piece = new WorkingTensor(local(), mesh.device())) {
            redistributor.run(piece);
            return piece.take();
        } catch (RuntimeException | Error e) {
            pending.abandon(e);
            throw e;
        }
    }

    private static DTensor checkOnAllRanks(DeviceMesh mesh, Supplier<DTensor> fromLocal, String mismatchMessage) {
        return CallCheck.run(
                "fromLocal",
                mesh.groups(),
                fromLocal,
                own -> "fromLocal " + describe(own.dtype(), own.shape, own.placements),
                mismatchMessage);
    }

    private static long[] globalShapeOfEvenPieces(Tensor local, DeviceMesh mesh, List<Placement> placements) {
        long[] shape = local.shape();
        int[] meshShape = mesh.shape();
        List<Placement> checked = Placements.normalize(placements, meshShape, shape);
        for (int meshDim = 0; meshDim < meshShape.length; meshDim++) {
            if (checked.get(meshDim) instanceof Shard(int dim)) shape[dim] *= meshShape[meshDim];
        }
        return shape;
    }

    private static String describe(DType type, long[] shape, List<Placement> placements) {
        return type + Arrays.toString(shape) + " as " + placements;
    }

    private static List<Placement> check(DeviceMesh mesh, DType type, long[] shape, List<Placement> placements) {
        mesh.checkOpen();
        List<Placement> checked = Placements.normalize(placements, mesh.shape(), shape);
        Placements.checkReductions(checked, type);
        return checked;
    }
}
