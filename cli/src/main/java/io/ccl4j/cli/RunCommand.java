package io.ccl4j.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "run",
        description = "Start ranks of a program on this host, label their output, and stop all when one fails.",
        abbreviateSynopsis = true)
final class RunCommand implements Callable<Integer> {
    @Mixin
    private RankLauncher launcher = new RankLauncher();

    @Mixin
    private FailurePolicy policy = new FailurePolicy();

    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description = "Write one timeline of all ranks' operations, which Perfetto opens.")
    private @Nullable Path traceFile;

    @Parameters(index = "0", paramLabel = "PROGRAM", description = "Program.java, app.jar or a class name.")
    private String programName = "";

    @Parameters(index = "1..*", paramLabel = "ARG", description = "Passed to the program untouched.")
    private List<String> arguments = new ArrayList<>();

    /**
     * Reads a command line of {@code run} that has only the usual options, in their usual forms. Returns null for any
     * other, right or wrong, which {@link Commands} must read.
     */
    static @Nullable RunCommand parsePlain(List<String> words) {
        if (words.isEmpty() || !words.getFirst().equals("run")) return null;
        var run = new RunCommand();
        int at = 1;
        while (at < words.size() - 1 && words.get(at).startsWith("-")) {
            int taken = run.launcher.takePlain(words.get(at), words.get(at + 1));
            if (taken == 0) return null;
            at += taken;
        }
        if (run.launcher.size() == 0 || at == words.size() || words.get(at).startsWith("-")) return null;
        run.programName = words.get(at);
        run.arguments.addAll(words.subList(at + 1, words.size()));
        return run;
    }

    @Override
    public Integer call() throws IOException {
        policy.check();
        launcher.check(Program.jarOf(programName));
        AotCache cache = AotCache.isOn() && AotCompatibility.allows(launcher.jvmOptions(), System.getenv())
                ? AotCache.find()
                : null;
        try (StopSignal signal = new StopSignal();
                Trace trace = traceFile == null ? null : new Trace(traceFile);
                Program program = Program.prepare(programName, launcher.libraries(), launcher.jvmOptions());
                Hosts hosts = launcher.meetHosts("run", signal)) {
            Map<String, String> variables = trace == null ? Map.of() : trace.begin(hosts);
            int status = launcher.run(
                    cache == null ? program : cache.apply(program), arguments, _ -> variables, policy, hosts, signal);
            if (trace != null) trace.end(hosts, signal);
            if (status == 0 && cache != null && program.jvmOptions().isEmpty())
                new AotTraining(cache, signal).makeMissing(program.compiled() != null);
            return status;
        }
    }
}
