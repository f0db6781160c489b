import org.jspecify.annotations.NullMarked;

/** Device meshes and sharded tensors. Start at {@link io.ccl4j.mesh.DTensor}. */
@NullMarked
module io.ccl4j.mesh {
    requires transitive io.ccl4j;

    exports io.ccl4j.mesh;
    exports io.ccl4j.mesh.ops;
}
