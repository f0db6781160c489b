package io.ccl4j.cli;

import io.ccl4j.CclException;
import java.io.IOException;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The entry point of the {@code ccl4j} command. */
@Command(
        name = "ccl4j",
        description = "Collective communication for the JVM.",
        subcommands = {RunCommand.class, DoctorCommand.class, ConformanceCommand.class, BenchCommand.class},
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        sortOptions = false,
        scope = ScopeType.INHERIT)
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        CommandLine command = new CommandLine(new Main())
                // These two settings pass all arguments after the program's name to the program unchanged.
                .setExpandAtFiles(false)
                .setStopAtPositional(true)
                .setParameterExceptionHandler((e, _) -> explainSyntax(e))
                .setExecutionExceptionHandler(Main::explainFailure);
        Objects.requireNonNull(command.getSubcommands().get("bench")).setStopAtPositional(false);
        System.exit(command.execute(args));
    }

    /**
     * Prints a message from the command itself to standard error, with a prefix that sets it apart from the ranks'
     * output.
     */
    static void printMessage(String message) {
        System.err.println("ccl4j: " + message);
    }

    private static int explainSyntax(ParameterException e) {
        CommandLine command = e.getCommandLine();
        printMessage(String.valueOf(e.getMessage()));
        if (command.getParent() == null) command.usage(System.err);
        else System.err.printf("See 'ccl4j %s --help'.%n", command.getCommandName());
        return ExitCode.USAGE;
    }

    private static int explainFailure(Exception e, CommandLine command, ParseResult parsed) throws Exception {
        switch (e) {
            case UsageException _, CclException _ -> printMessage(String.valueOf(e.getMessage()));
            case IOException _ -> printMessage(e.toString());
            default -> throw e;
        }
        return e instanceof UsageException ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            String version = Main.class.getPackage().getImplementationVersion();
            return new String[] {"ccl4j " + Objects.requireNonNullElse(version, "(version unknown)")};
        }
    }
}
