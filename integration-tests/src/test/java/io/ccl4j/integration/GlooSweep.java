package io.ccl4j.integration;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** A JVM rank of {@code gloo_sweep.py}, with the same arguments. It takes turns with plain tensors, views and arrays. */
final class GlooSweep {
    private static final int OFFSETS = 4096;

    private final ProcessGroup world;
    private final int rank;
    private final int size;
    private final Map<String, byte[]> files = new HashMap<>();
    private final List<Tensor> tensors = new ArrayList<>();

    // The case that is being carried out.
    private int index;
    private DType type = DType.FLOAT32;
    private byte[] values = {};

    private GlooSweep(ProcessGroup world) {
        this.world = world;
        rank = world.rank();
        size = world.size();
    }

    public static void main(String[] jobs) {
        for (String job : jobs) {
            String[] parts = job.split(":", -1);
            Stream.of(parts[2].split(",", -1))
                    .map(rank -> CompletableFuture.runAsync(() -> run(rank, parts), Thread.ofPlatform()::start))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private static void run(String rank, String[] job) {
        try (ProcessGroup world = ProcessGroup.builder()
                .backend("cpu")
                .option("RANK", rank)
                .option("WORLD_SIZE", job[0])
                .master("127.0.0.1", Integer.parseInt(job[1]))
                .init()) {
            new GlooSweep(world).sweep();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void sweep() throws IOException {
        List<String> results = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of("plan-" + size + ".txt"))) {
            String[] words = line.split(" ", -1);
            String file = words[1] + "-" + words[5] + ".bin";
            if (!files.containsKey(file)) files.put(file, Files.readAllBytes(Path.of(file)));
            values = files.get(file);
            type = DType.valueOf(words[1].toUpperCase(Locale.ROOT));
            var checksum = new CRC32();
            carryOut(words[0], ReduceOp.parse(words[2]), Integer.parseInt(words[3]), Integer.parseInt(words[4]))
                    .forEach(output ->
                            checksum.update(words[5].equals("special") ? withoutNans(output) : output.toRawBytes()));
            results.add(line + " " + checksum.getValue());
            tensors.forEach(Tensor::close);
            tensors.clear();
            index++;
        }
        Files.write(Path.of("mixed-" + size + "-" + rank + ".txt"), results);
        world.barrier();
    }

    private List<Tensor> carryOut(String call, ReduceOp op, int root, int count) {
        Tensor own = input(0, count);
        Tensor out = zeros(count);
        switch (call) {
            case "send" -> {
                if (rank != root) world.recv(out, root, count);
                else IntStream.range(0, size).filter(to -> to != rank).forEach(to -> world.send(own, to, count));
            }
            case "ring" ->
                world.batch()
                        .send(own, (rank + 1) % size)
                        .recv(out, (rank + size - 1) % size)
                        .submit()
                        .await();
            case "scatter" -> world.scatter(out, rank == root ? parts(count) : List.of(), root);
            case "reduceScatter" -> world.reduceScatter(out, input(0, count * size), op);
            case "reduceScatterList" -> world.reduceScatter(out, parts(count), op);
            default -> {
                return carryOutOthers(call, op, root, own);
            }
        }
        return List.of(out);
    }

    private List<Tensor> carryOutOthers(String call, ReduceOp op, int root, Tensor own) {
        int count = (int) own.numel();
        long[] sent = splits(rank, count, true);
        long[] received = splits(rank, count, false);
        List<Tensor> outs = switch (call) {
            case "broadcast", "allReduce" -> List.of(own);
            case "reduce" -> rank == root ? List.of(own) : List.of();
            case "allReduceList" -> List.of(own, input(5, 5));
            case "allGather", "allToAll" -> List.of(zeros(count * size));
            case "allToAllSplits" -> List.of(zeros((int) LongStream.of(received).sum()));
            case "barrier", "monitoredBarrier" -> List.of();
            default ->
                Stream.generate(() -> zeros(count))
                        .limit(call.equals("gather") && rank != root ? 0 : size)
                        .toList();
        };
        switch (call) {
            case "broadcast" -> world.broadcast(own, root);
            case "reduce" -> world.reduce(own, root, op);
            case "allReduce" -> world.allReduce(own, op);
            case "allReduceList" -> world.async().allReduce(outs, op).await();
            case "gather" -> world.gather(outs, own, root);
            case "allGather" -> world.allGather(outs.getFirst(), own);
            case "allGatherList" -> world.allGather(outs, own);
            case "allToAll" -> world.allToAll(outs.getFirst(), input(0, count * size));
            case "allToAllList" -> world.allToAll(outs, parts(count));
            case "allToAllSplits" ->
                world.allToAll(
                        outs.getFirst(), input(0, (int) LongStream.of(sent).sum()), received, sent);
            case "barrier" -> world.barrier();
            case "monitoredBarrier" -> world.monitoredBarrier(Duration.ofMinutes(3));
            default -> throw new AssertionError(call);
        }
        if (call.equals("reduce")
                && rank != root
                && !Arrays.equals(own.toRawBytes(), input(0, count).toRawBytes())) {
            throw new AssertionError("a reduce has changed its input off the root");
        }
        return outs;
    }

    private long[] splits(int own, int count, boolean sends) {
        return LongStream.range(0, size)
                .map(peer -> (sends ? 2L * own + peer : 2 * peer + own) % 3 * count)
                .toArray();
    }

    private List<Tensor> parts(int count) {
        return IntStream.range(0, size)
                .mapToObj(part -> input(part * count, count))
                .toList();
    }

    private Tensor input(int start, int count) {
        int from = ((31 * index + 1009 * rank) % OFFSETS + start) * type.byteSize();
        byte[] bytes = Arrays.copyOfRange(values, from, from + count * type.byteSize());
        try (Tensor plain = world.device().fromRawBytes(type, bytes, count)) {
            return zeros(count).copyFrom(plain);
        }
    }

    private Tensor zeros(int count) {
        int layout = (index + index / 6 + rank) % 3;
        if (layout == 1 && type == DType.FLOAT32) return world.device().wrap(new float[count], count);
        boolean strided = layout == 2 && count < 100_000;
        tensors.add(world.device().zeros(type, count, strided ? 2 : 1));
        return tensors.getLast().select(1, 0);
    }

    private byte[] withoutNans(Tensor output) {
        var bytes = ByteBuffer.wrap(output.toRawBytes()).order(ByteOrder.LITTLE_ENDIAN);
        double[] numbers = output.toDoubleArray();
        try (Tensor standIn = world.device().scalar(type, 12345)) {
            for (int i = 0; i < numbers.length; i++) {
                if (Double.isNaN(numbers[i])) bytes.put(i * type.byteSize(), standIn.toRawBytes());
            }
        }
        return bytes.array();
    }
}
