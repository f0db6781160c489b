package io.ccl4j.mesh.ops;

import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Replicate;
import io.ccl4j.mesh.internal.RedistributionPlanner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Finds the {@link MeshStrategy} with the lowest {@link Cost}. The mesh dimensions cannot be decided one by one, since
 * two that shard the same tensor dimension affect each other's cost. So this is a branch-and-bound search over their
 * combinations, which drops a branch once it needs more collectives than the best so far.
 */
final class StrategySearch {
    /** A strategy, and how many operands need a collective to reach it. */
    private record Candidate(Strategy strategy, int collectives) {}

    private final OperatorSignature signature;
    private final List<DTensor> operands;
    private final int[] meshShape;
    private final List<List<Candidate>> candidates;
    private MeshStrategy best;
    private Cost lowest;

    private StrategySearch(OperatorSignature signature, List<DTensor> operands) {
        this.signature = signature;
        this.operands = operands;
        meshShape = operands.getFirst().mesh().shape();
        candidates =
                IntStream.range(0, meshShape.length).mapToObj(this::candidates).toList();
        best = new MeshStrategy(
                candidates.stream().map(each -> each.getFirst().strategy()).toList());
        lowest = cost(best);
    }

    static MeshStrategy cheapest(OperatorSignature signature, List<DTensor> operands) {
        var planner = new StrategySearch(signature, operands);
        if (planner.lowest.steps() > 0) planner.search(new ArrayList<>(), 0);
        return planner.best;
    }

    private void search(List<Strategy> chosen, int collectives) {
        if (collectives > lowest.collectives()) return;
        if (chosen.size() == meshShape.length) {
            consider(new MeshStrategy(List.copyOf(chosen)));
            return;
        }
        for (Candidate candidate : candidates.get(chosen.size())) {
            chosen.add(candidate.strategy());
            search(chosen, collectives + candidate.collectives());
            chosen.removeLast();
        }
    }

    private void consider(MeshStrategy plan) {
        Cost cost = cost(plan);
        if (cost.compareTo(lowest) >= 0) return;
        best = plan;
        lowest = cost;
    }

    /** The strategies that one mesh dimension can reach, the most promising first. */
    private List<Candidate> candidates(int meshDim) {
        List<Placement> current =
                operands.stream().map(each -> each.placements().get(meshDim)).toList();
        // There is nothing to search if all operands are replicated, which they then stay, or if the mesh dimension has
        // one rank and so costs nothing.
        boolean hasOneChoice = meshShape[meshDim] == 1 || current.stream().allMatch(Replicate.class::isInstance);
        return signature.strategies().stream()
                .filter(strategy -> IntStream.range(0, current.size())
                        .allMatch(i -> RedistributionPlanner.canChange(
                                current.get(i), strategy.inputs().get(i))))
                .sorted(Comparator.<Strategy>comparingInt(strategy -> nonLocalChanges(current, strategy))
                        .thenComparing(strategy -> !strategy.inputs().equals(current)))
                .limit(hasOneChoice ? 1 : Long.MAX_VALUE)
                .map(strategy -> new Candidate(strategy, hasOneChoice ? 0 : nonLocalChanges(current, strategy)))
                .toList();
    }

    private static int nonLocalChanges(List<Placement> current, Strategy strategy) {
        return (int) IntStream.range(0, current.size())
                .filter(i -> !(current.get(i) instanceof Replicate)
                        && !current.get(i).equals(strategy.inputs().get(i)))
                .count();
    }

    private Cost cost(MeshStrategy plan) {
        Cost cost = Cost.ofResult(meshShape, signature.shape(), plan.output());
        for (int i = 0; i < operands.size(); i++) {
            DTensor operand = operands.get(i);
            cost = cost.plus(Cost.ofMove(meshShape, operand.shape(), operand.placements(), plan.input(i)));
        }
        return cost;
    }
}
