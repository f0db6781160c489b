package io.ccl4j.cli;

import io.ccl4j.internal.status.StatusRequest;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "status", description = "Show what a running rank is doing, and whom it waits for.")
final class StatusCommand implements Callable<Integer> {
    @Parameters(paramLabel = "PID", description = "A rank, or the launcher of several on this host.")
    private long pid;

    private record Answer(String text, boolean isReport) {}

    @Override
    public Integer call() {
        if (pid < 1) throw new UsageException("PID must be at least 1, not " + pid);
        ProcessHandle process = ProcessHandle.of(pid).orElse(null);
        if (process == null) return fail("there is no process " + pid);
        List<Long> ranks = Stream.concat(Stream.of(process), process.descendants())
                .map(ProcessHandle::pid)
                .filter(StatusRequest::isRank)
                .sorted(Comparator.naturalOrder())
                .toList();
        if (ranks.isEmpty()) return fail("neither process " + pid + " nor any that it has started has a ccl4j group");

        List<CompletableFuture<Answer>> answers = ranks.stream()
                .map(rank -> CompletableFuture.supplyAsync(() -> ask(rank), Thread::startVirtualThread))
                .toList();
        for (CompletableFuture<Answer> answer : answers)
            IO.println(answer.join().text());
        return answers.stream().allMatch(answer -> answer.join().isReport()) ? 0 : 1;
    }

    private static Answer ask(long rank) {
        String title = "Process " + rank + launchedAs(rank);
        try {
            // The text is another process's, and must not be able to steer this user's terminal.
            String report = StatusRequest.ask(rank).replaceAll("[\\p{Cc}&&[^\\n]]", "?");
            return new Answer(title + "\n" + report.indent(2).stripTrailing(), true);
        } catch (FileSystemException e) {
            return new Answer(
                    title + " cannot be asked: " + e + ". That takes its own user or root, and a /tmp to write to",
                    false);
        } catch (IOException e) {
            return new Answer(title + " cannot be asked: " + e.getMessage(), false);
        }
    }

    /** A group's numbers change as it shrinks and grows, while a launcher keeps labelling the output with this one. */
    private static String launchedAs(long rank) {
        return ProcessTree.environmentOf(rank).stream()
                .filter(variable -> variable.matches("RANK=\\d+"))
                .findFirst()
                .map(variable -> " (" + variable + ")")
                .orElse("");
    }

    private static int fail(String message) {
        Main.printMessage(message);
        return 1;
    }
}
