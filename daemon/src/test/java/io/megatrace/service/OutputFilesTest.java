package io.megatrace.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.megatrace.store.file.ShortenedFileException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputFilesTest {
  @TempDir Path temp;

  private static void append(OutputFiles files, Path file, char letter) throws IOException {
    try (OutputStream out = files.open(file)) {
      out.write(letter);
    }
  }

  @Test
  void aClosedFileThatLostSavedBytesNeedsANewStart() throws IOException {
    Path file = temp.resolve("out");
    OutputFiles files = new OutputFiles(Map.of(), () -> false);
    append(files, file, 'a');
    Map<String, Long> saved = files.flush();
    Files.delete(file);

    assertThatThrownBy(() -> files.open(file)).isInstanceOf(ShortenedFileException.class);

    OutputFiles again = new OutputFiles(saved, () -> false);
    assertThat(again.flush()).containsEntry(file.toString(), 0L);
    append(again, file, 'b');
    assertThat(file).hasContent("b");
  }

  /** Else an output that moves its own files away would never reach a checkpoint. */
  @Test
  void oneThatLostOnlyUnsavedBytesGoesOn() throws IOException {
    Path file = temp.resolve("out");
    OutputFiles files = new OutputFiles(Map.of(), () -> false);
    append(files, file, 'a');
    Files.delete(file);

    append(files, file, 'b');

    assertThat(file).hasContent("b");
  }

  @Test
  void oneThatIsEmptiedWhileOpenGetsNoHole() throws IOException {
    Path file = temp.resolve("out");
    byte[] unbuffered = new byte[64 << 10];
    try (OutputFiles files = new OutputFiles(Map.of(), () -> false)) {
      OutputStream out = files.open(file);
      out.write(unbuffered);
      Files.writeString(file, "");

      assertThatThrownBy(() -> out.write(unbuffered)).isInstanceOf(ShortenedFileException.class);
    }
    assertThat(file).isEmptyFile();
  }

  @Test
  void anEndingWaitsUntilADeletedFilesNewLengthIsSaved() throws IOException {
    Path file = temp.resolve("out");
    OutputFiles files = new OutputFiles(Map.of(file.toString(), 100L), () -> false);
    files.open(file);
    files.setEnding(file, new byte[] {']'});

    assertThat(files.flush()).containsEntry(file.toString(), 0L);
    assertThat(file).doesNotExist();

    files.flush();
    assertThat(file).hasContent("]");
  }

  @Test
  void aDeviceIsNotTakenForAnEmptiedFile() throws IOException {
    Path file = Files.createSymbolicLink(temp.resolve("out"), Path.of("/dev/null"));
    OutputFiles files = new OutputFiles(Map.of(), () -> false);
    OutputStream out = files.open(file);
    out.write('a');
    files.flush();

    out.write('b');

    assertThat(files.flush()).containsEntry(file.toString(), 1L);
  }
}
