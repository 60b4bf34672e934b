package io.megatrace.queue;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SetAsideQueuesTest {
  @Test
  void eachMovesOnceAndIsStillFoundUnderItsName(@TempDir Path temp) throws IOException {
    Path queues = temp.resolve("queues");
    Path store = temp.resolve("disk");
    Path segment = queues.resolve("set-aside-q-1/lane-0/segment");
    Files.createDirectories(segment.getParent());
    Files.writeString(segment, "records");
    Path live = Files.createDirectories(queues.resolve("q-2"));
    Path linking = Files.createDirectories(queues.resolve("set-aside-q-3"));
    Files.createSymbolicLink(linking.resolve("control"), live);

    SetAsideQueues.move(queues, store);
    SetAsideQueues.move(queues, store);

    assertThat(segment).hasContent("records").startsWith(store);
    assertThat(store.toFile().list()).hasSize(1);
    assertThat(Files.isSymbolicLink(live) || Files.isSymbolicLink(linking)).isFalse();
  }
}
