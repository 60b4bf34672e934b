package io.megatrace.view.stacks;

import static io.megatrace.evidence.TestStacks.sample;
import static io.megatrace.evidence.TestStacks.stack;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.Stacks;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StacksTextTest {
  @Test
  void tenThousandEqualStacksAreOneAndTheOddOneComesFirst() {
    SortedMap<Integer, Stacks> stacks = new TreeMap<>();
    IntStream.range(0, 10_000).forEach(rank -> stacks.put(rank, sample("step /j/a.py:2")));
    CallStack main = stack("read /j/data.py:4", "load /j/a.py:1");
    Stacks.Other thread = new Stacks.Other(false, "up\u001bload", 1, stack("put /j/io.py:3"));
    stacks.put(7, new Stacks(Stacks.Origin.SAMPLE, main, 1, 0, false, List.of(thread), ""));
    stacks.put(0, Stacks.missing("the process has ended"));

    assertThat(StacksText.of(stacks))
        .isEqualTo(
            """
            rank 7: read (data.py:4)
                read (data.py:4)
              in a worker process, which is waited for in
                load (a.py:1)

            ranks 1-6, 8-9999: step (a.py:2)
                step (a.py:2)

            rank 7, in the thread up\\x1bload
                put (io.py:3)

            rank 0: no stack, since the process has ended
            """);
  }
}
