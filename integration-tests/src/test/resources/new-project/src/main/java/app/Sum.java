package app;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.Tensor;
import java.util.concurrent.atomic.AtomicReference;

/** Adds 1 and 2 on whichever backend is there. */
public final class Sum {
    private Sum() {}

    static String compute() {
        var answer = new AtomicReference<>("");
        LocalRanks.run(2, group -> {
            try (Tensor terms = group.device().zeros(DType.FLOAT32, 1000)) {
                terms.fill(group.rank() + 1);
                group.allReduce(terms);
                if (group.rank() == 0) answer.set(group.backend() + " " + terms.toFloatArray()[999]);
            }
        });
        return answer.get();
    }

    public static void main(String[] arguments) {
        IO.println(compute());
    }
}
