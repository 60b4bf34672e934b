package io.megatrace.export.csv;

import static io.megatrace.export.SampleStreams.T0;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.export.MemoryFiles;
import io.megatrace.export.SampleStreams;
import java.io.IOException;
import java.io.StringReader;
import java.util.List;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CsvOutputTest {
  private static String table(List<Event> events) throws IOException {
    return MemoryFiles.of(new CsvOutput(), events).text("out/operations_rank_3.csv");
  }

  private static List<CSVRecord> rows(List<Event> events) throws IOException {
    return CSVFormat.DEFAULT
        .builder()
        .setHeader()
        .get()
        .parse(new StringReader(table(events)))
        .getRecords();
  }

  @Test
  void writesOneRowAnOperation() throws IOException {
    assertThat(table(SampleStreams.rank(3, "tp")))
        .isEqualTo(
            """
            rank,host,time,comm,comm_name,comm_size,comm_rank,operation,op_count,count,data_type,\
            bytes,reduction,peer,stream,replay,algorithm,protocol,channels,status,result,\
            enqueue_us,gpu_start,gpu_us,gpu_shared,algbw_gbps,busbw_gbps,lost_before
            3,node,1800000000.001000000,0xa4368e6d2264aa2b,tp,4,1,AllReduce,1,1000000,ncclFloat32,\
            4000000,Sum,,0x5,false,RING,SIMPLE,1,finished,0,\
            6.000,1800000000.001010000,2000.000,false,2.000000,3.000000,0
            """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "=cmd()|'=cmd()",
        "+1|'+1",
        "-1|'-1",
        "@SUM(A1)|'@SUM(A1)",
        "`  =1`|'  =1",
        "`\t=1`|\\t=1",
        "a;=1|a;'=1",
        "\"=1|'\"=1",
        "dp-group, \"a\"|dp-group, \"a\""
      })
  void aNameThatASpreadsheetWouldRunStaysText(String name, String cell) throws IOException {
    assertThat(rows(SampleStreams.rank(3, name)).get(0).get("comm_name")).isEqualTo(cell);
  }

  @Test
  void showsFailuresLossesAndHangs() throws IOException {
    List<CSVRecord> rows =
        rows(
            List.of(
                SampleStreams.info(3, 0),
                SampleStreams.call(T0, 10, OpKind.SEND, 8, 2, Operation.PRELOAD),
                new Return(T0, 10, 0),
                new Loss(T0, 9, 4, Loss.Cause.RING_FULL),
                SampleStreams.call(T0, 20, OpKind.SEND, 8, 2, Operation.PRELOAD),
                new Return(T0, 20, 4),
                SampleStreams.call(T0, 30, OpKind.SEND, 8, 2, Operation.PRELOAD)));

    assertThat(rows)
        .extracting(row -> row.get("status") + " " + row.get("lost_before") + row.get("algbw_gbps"))
        .containsExactly("enqueued 0", "failed 4", "unfinished 0");
  }
}
