package io.megatrace.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.source.Sources;
import io.megatrace.view.stats.Stats;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever a dump holds, there is a verdict or a refusal that names the place. */
@Tag("slow")
class DumpFuzzTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 150);
  private static final List<String> JOBS =
      List.of("loader-hang", "pipeline-host-stall", "fsdp-host-stall");
  private static final List<Object> ODD_VALUES =
      Arrays.asList(
          null,
          true,
          0,
          -1,
          7,
          Long.MAX_VALUE,
          Long.MIN_VALUE,
          "",
          "completed",
          "started",
          "[3, 3, 99999999]",
          "[1]",
          "nccl:send 0->9999999",
          "nccl:recv 1<-1",
          "nccl:coalesced",
          "nccl:all_to_all",
          List.of(),
          List.of("7", "other"),
          List.of(List.of(Long.MAX_VALUE, Long.MAX_VALUE)),
          Map.of());

  @TempDir Path temp;

  @Test
  void damagedBytes() throws IOException {
    for (int seed = 0; seed < ROUNDS; seed++) {
      Random random = new Random(seed);
      DumpSet set = DumpSet.real(JOBS.get(seed % JOBS.size())).wrapped(40);
      Map<Integer, byte[]> files = random.nextBoolean() ? set.pickled() : set.json();
      for (byte[] file : files.values()) {
        for (int left = random.nextInt(4); left > 0; left--) {
          int at = random.nextInt(random.nextBoolean() ? 400 : file.length);
          file[at] =
              random.nextBoolean() ? file[random.nextInt(file.length)] : (byte) random.nextInt();
        }
      }
      check(seed, files);
    }
  }

  @Test
  void oddValuesInSoundFiles() throws IOException {
    for (int seed = 0; seed < ROUNDS; seed++) {
      Random random = new Random(seed);
      DumpSet set = DumpSet.real(JOBS.get(seed % JOBS.size())).wrapped(1 + random.nextInt(30));
      if (random.nextInt(4) == 0) {
        set.onlyUnfinished();
      }
      for (int left = 1 + random.nextInt(30); left > 0; left--) {
        spoil(set.dumps.get(random.nextInt(4)), random);
      }
      check(seed, set.pickled());
    }
  }

  /** Goes down the tree, and replaces a value near its leaves. */
  @SuppressWarnings("unchecked")
  private static void spoil(Map<String, Object> map, Random random) {
    List<String> keys = new ArrayList<>(map.keySet());
    keys.sort(null);
    String key = keys.get(random.nextInt(keys.size()));
    Object inner = map.get(key);
    if (inner instanceof List<?> list && !list.isEmpty()) {
      inner = list.get(random.nextInt(list.size()));
    }
    if (inner instanceof Map<?, ?> deeper && !deeper.isEmpty() && random.nextInt(30) > 0) {
      spoil((Map<String, Object>) deeper, random);
    } else {
      map.put(key, ODD_VALUES.get(random.nextInt(ODD_VALUES.size())));
    }
  }

  private void check(int seed, Map<Integer, byte[]> files) throws IOException {
    Path folder = DumpSet.write(temp, files, DumpSet.USUAL_NAME);
    try {
      assertThat(DumpSet.judge(folder).notes()).anyMatch(note -> note.contains("Flight Recorder"));
      Stats.of(Sources.recording(folder));
    } catch (IOException refusal) {
      assertThat(refusal).as("seed %d", seed).hasMessageContaining(folder.toString());
    } catch (RuntimeException crash) {
      throw new AssertionError("seed " + seed, crash);
    }
  }
}
