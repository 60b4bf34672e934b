package io.megatrace.export.csv;

import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.export.Decimals;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.output.Output;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.csv.CSVFormat;

/** Writes a row for each of one rank's operations. What is not known is left empty. */
final class CsvWriter implements Output.Writer {
  private static final CSVFormat FORMAT =
      CSVFormat.DEFAULT.builder().setRecordSeparator('\n').get();

  /** What a spreadsheet takes for the start of a formula, in ASCII and at full width. */
  private static final String FORMULA_STARTS = "=+-@\uff1d\uff0b\uff0d\uff20";

  private final RankInfo rank;
  private final OutputStream out;
  private final List<Execution> complete = new ArrayList<>();
  private final OperationAssembler assembler = new OperationAssembler(complete::add);
  private final Map<Long, Long> lostBefore = new HashMap<>();
  private final StringBuilder row = new StringBuilder();
  private final List<CsvColumn> columns = columns();
  private long lost;

  CsvWriter(RankInfo rank, OutputStream out) {
    this.rank = rank;
    this.out = out;
  }

  /** Scripts may count columns, so new ones go at the end. */
  private List<CsvColumn> columns() {
    return List.of(
        new CsvColumn("rank", e -> rank.rank()),
        new CsvColumn("host", e -> text(rank.host())),
        new CsvColumn("time", e -> Decimals.of(e.operation().time(), 9)),
        new CsvColumn("comm", e -> Text.hash(e.operation().comm())),
        new CsvColumn("comm_name", e -> e.comm() == null ? null : text(e.comm().name())),
        new CsvColumn("comm_size", e -> known(e.ranks())),
        new CsvColumn("comm_rank", e -> e.comm() == null ? null : known(e.comm().rank())),
        new CsvColumn("operation", e -> e.operation().kind().label()),
        new CsvColumn("op_count", e -> e.operation().opCount()),
        new CsvColumn("count", e -> Long.toUnsignedString(e.operation().count())),
        new CsvColumn("data_type", e -> dataType(e.operation().dataType())),
        new CsvColumn("bytes", e -> known(e.bytes())),
        new CsvColumn("reduction", e -> DataTypes.reductionName(e.operation().reduction())),
        new CsvColumn("peer", e -> known(e.operation().peer())),
        new CsvColumn("stream", e -> "0x" + Long.toHexString(e.operation().stream())),
        new CsvColumn("replay", e -> e.operation().is(Operation.REPLAY)),
        new CsvColumn("algorithm", e -> text(e.algorithm())),
        new CsvColumn("protocol", e -> text(e.protocol())),
        new CsvColumn("channels", e -> known(e.channels())),
        new CsvColumn("status", CsvWriter::status),
        new CsvColumn("result", e -> known(e.result())),
        new CsvColumn("enqueue_us", e -> micros(e.enqueueNanos())),
        new CsvColumn("gpu_start", e -> seconds(e.kernel().startTime())),
        new CsvColumn("gpu_us", e -> micros(e.kernel().gpuNanos())),
        new CsvColumn("gpu_shared", e -> e.kernel().timed() ? e.kernel().shared() : null),
        new CsvColumn("algbw_gbps", e -> rate(e.algorithmBandwidth())),
        new CsvColumn("busbw_gbps", e -> rate(e.busBandwidth())),
        new CsvColumn("lost_before", this::lostBefore));
  }

  void writeHeader() throws IOException {
    write(columns.stream().map(CsvColumn::name).toArray());
  }

  @Override
  public void accept(Event event) throws IOException {
    if (event instanceof Loss loss) {
      lost += loss.operations();
    } else if (lost != 0 && event instanceof Operation operation && !operation.captured()) {
      lostBefore.put(operation.id(), lost);
      lost = 0;
    }
    assembler.accept(event);
    drain();
  }

  @Override
  public void flush() throws IOException {
    out.flush();
  }

  @Override
  public void finish() throws IOException {
    assembler.finish();
    drain();
    flush();
  }

  private void drain() throws IOException {
    for (Execution execution : complete) {
      Object[] cells = new Object[columns.size()];
      for (int i = 0; i < cells.length; i++) {
        cells[i] = columns.get(i).value().apply(execution);
      }
      write(cells);
    }
    complete.clear();
  }

  private void write(Object[] cells) throws IOException {
    row.setLength(0);
    FORMAT.printRecord(row, cells);
    out.write(row.toString().getBytes(StandardCharsets.UTF_8));
  }

  private Object lostBefore(Execution execution) {
    Long operations = lostBefore.remove(execution.operation().id());
    return operations == null ? 0 : operations;
  }

  private static String status(Execution execution) {
    if (execution.failed()) {
      return "failed";
    }
    if (execution.unfinished()) {
      return "unfinished";
    }
    return execution.kernel().state() == Kernel.State.FINISHED ? "finished" : "enqueued";
  }

  /**
   * A user's text as a cell that no spreadsheet runs. Some split cells at semicolons whatever the
   * quotes say, so what follows one is guarded too.
   */
  private static String text(String text) {
    StringBuilder cell = new StringBuilder();
    boolean atStart = true;
    for (char c : Text.printable(text).toCharArray()) {
      if (atStart && FORMULA_STARTS.indexOf(c) >= 0) {
        cell.insert(cell.lastIndexOf(";") + 1, '\'');
      }
      atStart = c == ';' || atStart && (c == '"' || Character.isSpaceChar(c));
      cell.append(c);
    }
    return cell.toString();
  }

  private static Object known(long value) {
    return value == Event.UNKNOWN ? null : value;
  }

  private static String dataType(int dataType) {
    return DataTypes.size(dataType) == 0 ? null : DataTypes.name(dataType);
  }

  private static String micros(long nanos) {
    return nanos < 0 ? null : Decimals.of(nanos, 3);
  }

  private static String seconds(long time) {
    return time == 0 ? null : Decimals.of(time, 9);
  }

  private static String rate(double gigabytes) {
    if (Double.isNaN(gigabytes)) {
      return null;
    }
    return gigabytes < 1e9
        ? Decimals.of(Math.round(gigabytes * 1e6), 6)
        : String.format(Locale.ROOT, "%.0f", gigabytes);
  }

  private record CsvColumn(String name, Function<Execution, Object> value) {}
}
