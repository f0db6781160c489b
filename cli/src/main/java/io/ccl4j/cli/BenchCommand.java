package io.ccl4j.cli;

import io.ccl4j.cli.bench.BenchOptions;
import io.ccl4j.cli.bench.BenchRank;
import io.ccl4j.cli.bench.ReportPipe;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "bench", description = "Time operations by size, and check their results.", abbreviateSynopsis = true)
final class BenchCommand implements Callable<Integer> {
    @Mixin
    private RankLauncher launcher = new RankLauncher();

    @Mixin
    private BenchOptions options = new BenchOptions();

    @Override
    public Integer call() throws IOException {
        launcher.check(ClassPath.of());
        try {
            options.check(launcher.expectedSize());
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        }
        var program =
                new Program(BenchRank.class.getName(), launcher.libraries().plus(ClassPath.ofThisJvm()));
        try (StopSignal signal = new StopSignal();
                Hosts hosts = launcher.meetHosts("bench", signal)) {
            List<String> arguments = new ArrayList<>(options.arguments());
            if (hosts.firstRank() != 0)
                return launcher.run(program, arguments, _ -> Map.of(), new FailurePolicy(), hosts, signal);
            arguments.add("--report-port=" + hosts.store().port());
            var ended = new AtomicBoolean();
            CompletableFuture<?> printed = CompletableFuture.runAsync(
                    () -> new ReportPipe(hosts.store()).follow(System.out::println, ended::get),
                    Thread.ofPlatform().daemon()::start);
            try {
                return launcher.run(program, arguments, _ -> Map.of(), new FailurePolicy(), hosts, signal);
            } finally {
                ended.set(true);
                printed.join();
            }
        }
    }
}
