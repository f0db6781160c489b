import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Envelope;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;

/**
 * Streams a paged KV cache from prefill ranks to a decode rank, for many requests at once. Rank 0 decodes, and all the
 * others prefill. Each request has a virtual thread on both sides, and a tag of its own.
 *
 * <p>A prefill rank first announces a request, so that the decode rank can set blocks aside while the values are still
 * being computed. Some clients hang up, and whichever transfer of theirs has not begun is then cancelled.
 */
final class KvCache {
    private static final int DECODE = 0;
    private static final int REQUESTS = 64;
    private static final int MOST_BLOCKS = 4;
    private static final int TOKENS_PER_BLOCK = 16;
    private static final int WIDTH = 128;

    /** The tag of notices. A notice is a request's number, and then its number of blocks or one of these two words. */
    private static final int NOTICES = REQUESTS;

    private static final int CANCELLED = -1;
    private static final int ROUND_IS_OVER = -2;

    private final ProcessGroup world;
    private final Device device;
    private final Tensor pool;
    private final Queue<Long> freeBlocks = new ConcurrentLinkedQueue<>();

    private KvCache(ProcessGroup world, Tensor pool) {
        this.world = world;
        this.device = world.device();
        this.pool = pool;
        LongStream.range(0, pool.size(0)).forEach(freeBlocks::add);
    }

    /** The argument is the number of rounds, each of which serves all the requests at once. */
    public static void main(String[] arguments) throws ExecutionException, InterruptedException {
        int rounds = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 5;
        long[] shape = {REQUESTS * MOST_BLOCKS, TOKENS_PER_BLOCK, WIDTH};
        try (ProcessGroup world = ProcessGroup.init();
                Tensor pool = world.device().zeros(DType.BFLOAT16, Format.FRACTAL_NZ, shape);
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            if (world.size() < 2) throw new IllegalArgumentException("this needs at least 2 ranks; try -n 3");
            var cache = new KvCache(world, pool);
            for (int round = 0; round < rounds; round++) {
                String outcome = world.rank() == DECODE ? cache.decode(round, threads) : cache.prefill(round, threads);
                IO.println("round " + round + ": " + outcome + "; "
                        + world.device().allocatedBytes() + " bytes in use, "
                        + world.device().cachedBytes() + " cached");
                world.barrier();
            }
        }
    }

    private String prefill(int round, ExecutorService threads) throws ExecutionException, InterruptedException {
        List<Future<Boolean>> requests = new ArrayList<>();
        for (int next = world.rank() - 1; next < REQUESTS; next += world.size() - 1) {
            int request = next;
            requests.add(threads.submit(() -> send(round, request)));
        }
        String outcome = outcome(requests);
        tellDecode(0, ROUND_IS_OVER);
        return outcome;
    }

    /** Returns false if the request was cancelled. */
    private boolean send(int round, int request) {
        long[] ids = takeBlocks(1 + (request + round) % MOST_BLOCKS);
        try {
            tellDecode(request, ids.length);
            try (Tensor computed =
                            device.tensor(values(round, request, ids.length), ids.length, TOKENS_PER_BLOCK, WIDTH);
                    Tensor rounded = computed.to(DType.BFLOAT16)) {
                pool.indexCopy(0, ids, rounded);
            }
            boolean hangsUpEarly = request % 9 == 4;
            boolean hangsUpLate = request % 9 == 8;
            if (!hangsUpEarly) {
                Work sending = world.async().sendBlocks(pool, ids, DECODE, request);
                // A late cancel races with the match, and both ranks agree on which of the two has won.
                if (!(hangsUpLate && sending.cancel())) {
                    sending.await();
                    return true;
                }
            }
            tellDecode(request, CANCELLED);
            return false;
        } finally {
            giveBack(ids);
        }
    }

    private void tellDecode(int request, int word) {
        try (Tensor notice = device.tensor(new int[] {request, word})) {
            world.send(notice, DECODE, NOTICES);
        }
    }

    /** Takes notices from whichever rank has one, until all have finished the round. */
    private String decode(int round, ExecutorService threads) throws ExecutionException, InterruptedException {
        List<Future<Boolean>> requests = new ArrayList<>();
        Map<Integer, Work> receives = new HashMap<>();
        try (Tensor notice = device.empty(DType.INT32, 2)) {
            for (int busy = world.size() - 1; busy > 0; ) {
                Envelope envelope = world.recvAny(notice, NOTICES);
                int[] words = notice.toIntArray();
                int request = words[0];
                switch (words[1]) {
                    case ROUND_IS_OVER -> busy--;
                    // No send is left for this receive, so the cancel cannot lose.
                    case CANCELLED ->
                        Objects.requireNonNull(receives.remove(request)).cancel();
                    default -> {
                        long[] ids = takeBlocks(words[1]);
                        Work receiving = world.async().recvBlocks(pool, ids, envelope.source(), request);
                        receives.put(request, receiving);
                        requests.add(threads.submit(() -> consume(round, request, ids, receiving)));
                    }
                }
            }
        }
        return outcome(requests);
    }

    /** Checks a request's blocks, where an engine would decode from them. Returns false if it was cancelled. */
    private boolean consume(int round, int request, long[] ids, Work receiving) {
        try {
            receiving.await();
            try (Tensor blocks = pool.indexSelect(0, ids);
                    Tensor widened = blocks.to(DType.FLOAT32)) {
                if (Arrays.equals(widened.toFloatArray(), values(round, request, ids.length))) return true;
            }
            throw new IllegalStateException("request " + request + " has the wrong values");
        } catch (CancellationException e) {
            return false;
        } finally {
            giveBack(ids);
        }
    }

    /** Stands in for a model. The values are small whole numbers, which bfloat16 holds exactly. */
    private static float[] values(int round, int request, int blocks) {
        float[] values = new float[blocks * TOKENS_PER_BLOCK * WIDTH];
        for (int i = 0; i < values.length; i++) values[i] = (i + request + REQUESTS * round) % 251;
        return values;
    }

    /** The pool has room for the largest round, so no request has to wait for blocks. */
    private long[] takeBlocks(int count) {
        return LongStream.generate(freeBlocks::remove).limit(count).toArray();
    }

    private void giveBack(long[] ids) {
        for (long id : ids) freeBlocks.add(id);
    }

    private static String outcome(List<Future<Boolean>> requests) throws ExecutionException, InterruptedException {
        int delivered = 0;
        for (Future<Boolean> request : requests) delivered += request.get() ? 1 : 0;
        return delivered + " delivered, " + (requests.size() - delivered) + " cancelled";
    }
}
