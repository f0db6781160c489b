package io.ccl4j.mesh;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.mesh.internal.CallCheck;
import io.ccl4j.mesh.internal.Grid;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a grid of ranks, with a group along each dimension.
 *
 * {@snippet :
 * try (DeviceMesh mesh = DeviceMesh.of(world, List.of("data", "model"), 2, 4)) {
 *     mesh.group("data").allReduce(gradient);
 * }
 * }
 *
 * <p>A mesh owns its groups. Sub-meshes are borrowed: closing one does nothing, and closing the mesh that it came from
 * invalidates it. A negative dimension counts from the end.
 */
public final class DeviceMesh implements AutoCloseable {
    /** This rank's group along one dimension. The members' ranks lie {@code stride} apart in the parent group. */
    private record Axis(ProcessGroup group, int stride) {}

    private static final String CREATE = "DeviceMesh.of";
    private static final String MISMATCH = "the ranks ask for different meshes";

    private final List<Axis> axes;
    private final List<String> names;
    private final int parentRank;
    private final @Nullable DeviceMesh owner;
    private volatile boolean closed;

    private DeviceMesh(List<Axis> axes, List<String> names, int parentRank, @Nullable DeviceMesh owner) {
        this.axes = List.copyOf(axes);
        this.names = names;
        this.parentRank = parentRank;
        this.owner = owner;
    }

    /** Like {@link #of(ProcessGroup, List, int...)}, with no names. */
    public static DeviceMesh of(ProcessGroup group, int... shape) {
        return of(group, List.of(), shape);
    }

    /**
     * Arranges all ranks of a group in row-major order, so that neighbours differ in the last dimension. Every rank
     * calls this. The group stays the caller's to close.
     *
     * @param names one for each dimension, or none
     * @param shape one size may be -1, to be worked out; with no sizes, the mesh has one dimension
     * @throws IllegalArgumentException on every rank, if any rank's shape or names are invalid
     * @throws MismatchException if the ranks differ in shape or names
     */
    public static DeviceMesh of(ProcessGroup group, List<String> names, int... shape) {
        // Ranks with different shapes would wait for each other in different groups until they time out.
        int[] sizes = CallCheck.run(
                CREATE,
                List.of(group),
                () -> checkNames(names, resolve(shape, group.size())),
                own -> describe(own, names),
                MISMATCH);
        List<Axis> axes = new ArrayList<>();
        try {
            // A group can fail to open without the ranks outside it noticing, so all ranks compare their outcomes.
            return CallCheck.run(
                    CREATE,
                    List.of(group),
                    () -> {
                        openAxes(group, sizes, axes);
                        return new DeviceMesh(axes, List.copyOf(names), group.rank(), null);
                    },
                    DeviceMesh::toString,
                    MISMATCH);
        } catch (RuntimeException | Error e) {
            axes.forEach(axis -> axis.group().close());
            throw e;
        }
    }

    public int[] shape() {
        return axes.stream().mapToInt(axis -> axis.group().size()).toArray();
    }

    /** The names of the dimensions, or an empty list if they have none. */
    public List<String> names() {
        return names;
    }

    /** The dimension that has this name. */
    public int dimension(String name) {
        int dim = names.indexOf(name);
        if (dim < 0) throw new IllegalArgumentException(this + " has no dimension \"" + name + "\"");
        return dim;
    }

    /** The number of ranks. */
    public int size() {
        return Grid.size(shape());
    }

    /** This rank's position in the mesh, in row-major order. */
    public int rank() {
        int rank = 0;
        for (Axis axis : axes) rank = rank * axis.group().size() + axis.group().rank();
        return rank;
    }

    /** This rank's index in each dimension. */
    public int[] coordinates() {
        return axes.stream().mapToInt(axis -> axis.group().rank()).toArray();
    }

    /** For each rank of this mesh, its rank in the group that was given to {@link #of}. */
    public int[] parentRanks() {
        IntStream ranks = IntStream.of(parentRank);
        for (Axis axis : axes) {
            int before = axis.group().rank() * axis.stride();
            ranks = ranks.flatMap(rank -> Arrays.stream(
                    line(rank - before, axis.stride(), axis.group().size())));
        }
        return ranks.toArray();
    }

    /** The device that holds this rank's local tensors. */
    public Device device() {
        return axes.getFirst().group().device();
    }

    /**
     * The ranks that differ from this one in that dimension alone. Its size is the dimension's, and its rank is this
     * rank's coordinate. The mesh closes it.
     */
    public ProcessGroup group(int dim) {
        checkOpen();
        return axes.get(index(dim)).group();
    }

    /** Like {@link #group(int)}, by name. */
    public ProcessGroup group(String name) {
        return group(dimension(name));
    }

    /**
     * The mesh of the ranks that differ from this one in these dimensions alone. Its dimensions are in the order given.
     * It shares this mesh's groups, so making it needs no other rank.
     */
    public DeviceMesh subMesh(int... dims) {
        checkOpen();
        List<Integer> chosen = Arrays.stream(dims).map(this::index).boxed().toList();
        if (chosen.isEmpty() || Set.copyOf(chosen).size() < chosen.size()) {
            throw new IllegalArgumentException(
                    "a sub-mesh needs one or more dimensions, each once, but got " + Arrays.toString(dims));
        }
        return new DeviceMesh(
                chosen.stream().map(axes::get).toList(),
                names.isEmpty() ? names : chosen.stream().map(names::get).toList(),
                parentRank,
                owner == null ? this : owner);
    }

    /** Like {@link #subMesh(int...)}, by name. */
    public DeviceMesh subMesh(String... names) {
        return subMesh(Arrays.stream(names).mapToInt(this::dimension).toArray());
    }

    /** Closes the groups, unless this is a sub-mesh. Local tensors stay readable. Closing twice is harmless. */
    @Override
    public void close() {
        if (owner != null) return;
        closed = true;
        axes.forEach(axis -> axis.group().close());
    }

    /** Meshes are equal if they have the same groups in the same order, as a sub-mesh that is made twice does. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof DeviceMesh mesh && axes.equals(mesh.axes);
    }

    @Override
    public int hashCode() {
        return axes.hashCode();
    }

    /** Such as {@code mesh [data=2, model=4]}. */
    @Override
    public String toString() {
        return describe(shape(), names);
    }

    List<ProcessGroup> groups() {
        return axes.stream().map(Axis::group).toList();
    }

    void checkOpen() {
        if ((owner == null ? this : owner).closed) throw new IllegalStateException(this + " is closed");
    }

    private int index(int dim) {
        if (dim < -axes.size() || dim >= axes.size()) {
            throw new IllegalArgumentException(this + " has no dimension " + dim);
        }
        return Math.floorMod(dim, axes.size());
    }

    /**
     * Adds this rank's group in each dimension to {@code axes}. If one fails to open, this still joins the later groups
     * before it throws, because their other members are waiting.
     */
    private static void openAxes(ProcessGroup parent, int[] sizes, List<Axis> axes) {
        int[] coordinates = Grid.coordinates(sizes, parent.rank());
        RuntimeException failure = null;
        for (int dim = 0, stride = parent.size(); dim < sizes.length; dim++) {
            stride /= sizes[dim];
            int[] line = line(parent.rank() - coordinates[dim] * stride, stride, sizes[dim]);
            try {
                axes.add(new Axis(parent.newGroup(line), stride));
            } catch (CclTimeoutException e) {
                // The members of the later groups have waited about as long, so they are timing out too.
                throw e;
            } catch (RuntimeException e) {
                if (failure == null) failure = e;
            }
        }
        if (failure != null) throw failure;
    }

    private static int[] line(int first, int stride, int length) {
        return IntStream.range(0, length).map(index -> first + index * stride).toArray();
    }

    private static int[] resolve(int[] shape, int ranks) {
        int[] sizes = shape.length == 0 ? new int[] {ranks} : shape.clone();
        int[] unknown =
                IntStream.range(0, sizes.length).filter(dim -> sizes[dim] == -1).toArray();
        if (unknown.length == 1 && Arrays.stream(sizes).allMatch(size -> size > 0 || size == -1)) {
            sizes[unknown[0]] = 1;
            sizes[unknown[0]] = Math.max(1, ranks / Grid.size(sizes));
        }
        if (Grid.size(sizes) != ranks) {
            throw new IllegalArgumentException("the " + ranks + " ranks of the group do not fill mesh shape "
                    + Arrays.toString(shape) + " exactly; for a mesh of fewer ranks, make a newGroup of them first");
        }
        return sizes;
    }

    /** Returns the shape, if the names suit it. */
    private static int[] checkNames(List<String> names, int[] shape) {
        boolean distinct = Set.copyOf(names).size() == names.size();
        if (!names.isEmpty()
                && (names.size() != shape.length || !distinct || names.stream().anyMatch(String::isBlank))) {
            throw new IllegalArgumentException("mesh shape " + Arrays.toString(shape)
                    + " needs a different name for each of its dimensions, but got " + names);
        }
        return shape;
    }

    private static String describe(int[] shape, List<String> names) {
        return "mesh "
                + IntStream.range(0, shape.length)
                        .mapToObj(dim -> (names.isEmpty() ? "" : names.get(dim) + "=") + shape[dim])
                        .toList();
    }
}
