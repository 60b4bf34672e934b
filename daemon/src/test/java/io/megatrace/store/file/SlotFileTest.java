package io.megatrace.store.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlotFileTest {
  private static final int MAX = 1 << 20;

  @TempDir Path temp;

  private static byte[] content(int value, int length) {
    byte[] bytes = new byte[length];
    Arrays.fill(bytes, (byte) value);
    return bytes;
  }

  @Test
  void givesTheNewestContentAsItGrowsShrinksAndEnds() throws IOException {
    Path path = temp.resolve("file");
    try (SlotFile file = new SlotFile(path)) {
      for (int length : new int[] {10, 20, 0, 5, 100_000, 7, 150_000}) {
        file.write(content(length, length));
        assertThat(SlotFile.read(path, MAX)).isEqualTo(content(length, length));
        assertThat(file.intact()).isTrue();
      }
      file.finish(content(3, 3));
    }
    assertThat(path).hasBinaryContent(content(3, 3));
    assertThat(SlotFile.read(path, MAX)).isEqualTo(content(3, 3));
  }

  @Test
  void killedAtAnyByteOfOneWriteItKeepsThePreviousContent() throws IOException {
    Path path = temp.resolve("file");
    byte[] before;
    try (SlotFile file = new SlotFile(path)) {
      file.write(content(1, 30));
      file.write(content(2, 30));
      before = Files.readAllBytes(path);
      file.write(content(3, 40));
    }
    byte[] after = Files.readAllBytes(path);
    for (int written = 0; written < 80; written++) {
      byte[] torn = before.clone();
      System.arraycopy(after, 0, torn, 0, written);
      Files.write(path, torn);
      assertThat(SlotFile.read(path, MAX))
          .isEqualTo(Arrays.equals(torn, after) ? content(3, 40) : content(2, 30));
    }
  }

  @Test
  void refusesTheFileIfNoSlotIsWhole() throws IOException {
    Path path = temp.resolve("file");
    try (SlotFile file = new SlotFile(path)) {
      file.write(content(1, 30));
      Files.write(path, Arrays.copyOf(Files.readAllBytes(path), 40));
      assertThat(file.intact()).isFalse();
    }
    assertThatThrownBy(() -> SlotFile.read(path, MAX)).isInstanceOf(DamagedFileException.class);
  }
}
