package io.megatrace.cli;

import io.megatrace.event.Recording;
import io.megatrace.export.Export;
import io.megatrace.export.Outputs;
import io.megatrace.export.RankLogOutput;
import io.megatrace.export.csv.CsvOutput;
import io.megatrace.export.ndjson.Naming;
import io.megatrace.export.ndjson.NdjsonOutput;
import io.megatrace.output.Output;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.text.PathNames;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** {@code megatrace export}. */
@Command(
    name = "export",
    description = "Write a recorded run in another tool's format.",
    sortOptions = false,
    footer = {
      "",
      "Formats, and what PATH is for each:",
      "  chrome     a timeline for Perfetto; one file for all ranks",
      "  ndjson     NCCLTrace events; a prefix, for PATH.rank_<r>.zst",
      "  calls      the call trace; a directory",
      "  events     the event text; a directory",
      "  perftrace  Ctran PerfTrace annotations; a directory",
      "  csv        one row an operation; one file for all ranks",
      "  log        the rank logs, made from the history; a directory",
      "",
      "Examples:",
      "  megatrace export --format chrome --ranks 0-7 --from -30s -o trace.json logs",
      "  megatrace export --format csv -o operations.csv logs",
      "  megatrace export --format ndjson -o trace logs && zstdcat trace.*.zst | jq ."
    })
final class ExportCommand implements Callable<Integer> {
  private static final String CHROME = "chrome";

  @Spec private CommandSpec spec;

  @Option(
      names = "--format",
      required = true,
      paramLabel = "FORMAT",
      description = "One of those below, or your own from " + Outputs.CLASSPATH + ".")
  private String format;

  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "PATH",
      description = "Where to write. Files of the same names are replaced.")
  private String output;

  @Option(
      names = "--original-names",
      description = "For ndjson: types and times as NCCLTrace's code writes them, not its README.")
  private boolean originalNames;

  @Mixin private PartOptions part;

  @Mixin private TimelineOptions timeline;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    if (output.isEmpty()) {
      throw usage("-o needs a path");
    }
    if (originalNames && !format.equals(NdjsonOutput.NAME)) {
      throw usage("--original-names is only for --format ndjson");
    }
    if (format.equals(CHROME)) {
      return timeline.export(
          logs.get(), part.get(), fileTarget("timeline.json"), spec.commandLine().getErr());
    }

    Output chosen = chosen();
    Recording recording = part.recording(logs.get());
    Export export = new Export(chosen, target());
    // Only ndjson's compression is worth more threads, and only its files are known to be apart.
    boolean complete = export.writeAll(recording, chosen instanceof NdjsonOutput, this::say);
    List<Path> files = export.files();
    if (!complete) {
      return Errors.STATUS;
    }
    if (files.isEmpty()) {
      say("wrote no file: run " + recording.name() + " holds nothing that " + format + " shows");
    } else if (files.size() == 1) {
      say("wrote " + files.get(0));
    } else {
      say("wrote " + files.get(0) + " and " + Text.count(files.size() - 1, "more file"));
    }
    return 0;
  }

  private Output chosen() {
    if (format.equals(NdjsonOutput.NAME)) {
      Naming naming = originalNames ? Naming.ORIGINAL : Naming.README;
      return new NdjsonOutput(NdjsonOutput.EXPORT_LEVEL, naming);
    }
    if (format.equals(CsvOutput.NAME)) {
      return CsvOutput.oneFile();
    }
    List<Output> outputs = Outputs.load(this::say);
    for (Output candidate : outputs) {
      if (candidate.name().equals(format)) {
        return candidate;
      }
    }
    List<String> names =
        Stream.concat(Stream.of(CHROME), outputs.stream().map(Output::name)).toList();
    throw usage("unknown format '" + format + "'; the formats are " + String.join(", ", names));
  }

  private Path target() throws IOException {
    Path path = PathNames.of(output);
    if (format.equals(NdjsonOutput.NAME)) {
      return NdjsonOutput.prefix(Path.of(""), output);
    }
    if (format.equals(CsvOutput.NAME)) {
      return fileTarget("operations.csv");
    }
    if (Files.isDirectory(path)) {
      if (format.equals(RankLogOutput.NAME)) {
        spareRecordedLogs(path);
      }
      return path;
    }
    if (Files.exists(path)) {
      throw new NotDirectoryException(output);
    }
    Files.createDirectories(path);
    return path;
  }

  /** Exported rank logs have the names of recorded ones, which may be live or the only copy. */
  private void spareRecordedLogs(Path directory) throws IOException {
    boolean loose = RunDirectory.under(logs.get()).isEmpty() && Files.exists(logs.get());
    for (int rank : RunLayout.ranksWithLog(directory)) {
      Path log = RunLayout.log(directory, rank);
      if (Files.isSymbolicLink(log)
          || RunDirectory.isOne(directory)
          || loose && log.toRealPath().startsWith(logs.get().toRealPath())) {
        throw new IOException(
            log + " is a recorded log, and would be replaced. Give -o another directory");
      }
    }
  }

  /** The one file of a format, which takes {@code name} if the user named a directory. */
  private Path fileTarget(String name) {
    Path path = PathNames.of(output);
    return output.endsWith("/") || Files.isDirectory(path) ? path.resolve(name) : path;
  }

  private void say(String message) {
    spec.commandLine().getErr().println("megatrace: " + Text.printable(message));
  }

  private ParameterException usage(String message) {
    return new ParameterException(spec.commandLine(), message);
  }
}
