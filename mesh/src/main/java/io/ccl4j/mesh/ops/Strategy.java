package io.ccl4j.mesh.ops;

import io.ccl4j.mesh.Placement;
import java.util.List;

/** Placements on one mesh dimension with which an operator needs no other rank, and the placement of its result. */
record Strategy(List<Placement> inputs, Placement output) {}
