package io.megatrace.source;

import io.megatrace.diagnose.History;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.Excerpt;
import java.io.IOException;
import java.util.concurrent.CancellationException;

/** A stored run's events, opened only if a diagnosis asks for them. */
final class StoredHistory implements History {
  private final StoredRun.Opener recording;

  StoredHistory(StoredRun.Opener recording) {
    this.recording = recording;
  }

  @Override
  public void replay(RankInfo rank, Excerpt excerpt) {
    try {
      for (Recording.Stream stream : recording.open().streams()) {
        RankInfo info = stream.info();
        if (info.rank() == rank.rank() && info.process() == rank.process()) {
          stream.replay(
              event -> {
                if (excerpt.complete()) {
                  throw new CancellationException();
                }
                excerpt.accept(event);
              },
              problem -> {});
          return;
        }
      }
    } catch (CancellationException | IOException stopped) {
      // The finding stands without the history, and then says that its place is a range.
    }
  }
}
