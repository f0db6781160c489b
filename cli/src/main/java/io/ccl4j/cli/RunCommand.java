package io.ccl4j.cli;

import io.ccl4j.Store;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "run",
        description = "Start ranks of a program on this machine, label their output, and stop all when one fails.",
        abbreviateSynopsis = true)
final class RunCommand implements Callable<Integer> {
    @Mixin
    private RankLauncher launcher = new RankLauncher();

    @Parameters(index = "0", paramLabel = "PROGRAM", description = "Program.java, app.jar or a class name.")
    private String programName = "";

    @Parameters(index = "1..*", paramLabel = "ARG", description = "Passed to the program untouched.")
    private List<String> arguments = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        if (RankJvm.needsVectorApi(programName)) launcher.jvmOptions().add(RankJvm.VECTOR_API);
        launcher.check(Program.jarOf(programName));
        try (StopSignal signal = new StopSignal();
                Program program = Program.prepare(programName, launcher.libraries(), launcher.jvmOptions());
                Store store = RankLauncher.hostStore()) {
            return launcher.run(program, arguments, _ -> Map.of(), store, signal);
        }
    }
}
