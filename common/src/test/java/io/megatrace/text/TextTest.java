package io.megatrace.text;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TextTest {
  @Test
  void escapesWhatATerminalWouldActOn() {
    assertThat(Text.printable("a\033[2J\n\r\t\0\177\u009b\u202e\u2066\u2028\ud800z"))
        .isEqualTo("a\\x1b[2J\\n\\r\\t\\x00\\x7f\\x9b\\u202e\\u2066\\u2028\\ud800z");
  }

  @Test
  void keepsOrdinaryText() {
    String text = "<b>\"gr\u00f6\u00dfe\" \u8bad\u7ec3 \ud83d\ude80";
    assertThat(Text.printable(text)).isEqualTo(text);
  }

  @Test
  void foldsRunsOfRanks() {
    List<Integer> ranks = List.of(7, 3, 2, 1, 0, 8, 3, 20, 21, 22);
    assertThat(Text.ranges(ranks)).isEqualTo("0-3, 7, 8, 20-22");
    assertThat(Text.ranges(ranks, 2)).isEqualTo("0-3, 7 and 4 more");
    assertThat(Text.ranges(List.of())).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0 ns",
    "999, 999 ns",
    "1000, 1 us",
    "100000, 100 us",
    "999600, 1 ms",
    "35060000, 35.1 ms",
    "-2500000, -2.5 ms",
    "10000000000, 10 s",
    "125000000000, 2 min 5 s",
    "7200000000000, 2 h",
    "-9223372036854775808, -106751 d 23 h"
  })
  void showsDurations(long nanos, String text) {
    assertThat(Text.duration(nanos)).isEqualTo(text);
  }

  @ParameterizedTest
  @CsvSource({"0, 0 B", "1000, 1000 B", "16384, 16 KiB", "1048570, 1 MiB", "1610612736, 1.5 GiB"})
  void showsSizes(long bytes, String text) {
    assertThat(Text.bytes(bytes)).isEqualTo(text);
  }
}
