package io.megatrace.export.timeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The other timeline tests rely on a bad trace being refused. */
class ImportedTraceTest {
  @BeforeAll
  static void aGoodTraceIsTaken() throws IOException {
    read("'ph':'X','ts':11,'dur':2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "'ph':'X','ts':15,'dur':10|second sticks out of first",
        "'ph':'X','ts':-5,'dur':1|negative",
        "'ph':'f','ts':10,'id':1,'bp':'e'|flow_end_without_start",
        "'ph':'s','ts':10,'id':1|ends of flows"
      })
  void aBadOneIsRefused(String second, String complaint) {
    assertThatThrownBy(() -> read(second)).hasMessageContaining(complaint);
  }

  private static void read(String second) throws IOException {
    String trace =
        """
        {'traceEvents':[
        {'pid':1,'tid':2,'name':'thread_name','ph':'M','args':{'name':'track'}},
        {'pid':1,'tid':2,'name':'first','cat':'c','ph':'X','ts':10,'dur':10},
        {'pid':1,'tid':2,'name':'second','cat':'c',%s}]}
        """;
    new ImportedTrace(trace.formatted(second).replace('\'', '"').getBytes(UTF_8));
  }
}
