package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Checkpoint.SavedSeat;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.store.file.FolderWatch;
import io.megatrace.store.history.HistoryReader;
import io.megatrace.store.logdir.RankFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One rank of a process: its events go to its state, its files and its live outputs. */
final class RankRecorder {
  /** So many windows pass between two looks at what is outside the run's folder. */
  private static final int WINDOWS_PER_ROUND = 10;

  private final Environment environment;
  private final JobSettings settings;
  private final ProcessMessages messages;
  private final CutFiles cuts;
  private final RankState state;
  private final StateListener[] listeners;
  private final List<String> stoppedOutputs = new ArrayList<>();
  private List<Event> early = new ArrayList<>();
  private LiveOutput[] outputs = new LiveOutput[0];
  private World world = World.UNKNOWN;
  private RankFiles files;
  private Object folderStamp;
  private int rounds;
  private long roundAt;

  /** A rank that is new. Its events wait until {@link #begin}, since they tell its run. */
  RankRecorder(
      Environment environment, JobSettings settings, ProcessMessages messages, CutFiles cuts) {
    this(environment, settings, messages, cuts, new RankState());
  }

  private RankRecorder(
      Environment environment,
      JobSettings settings,
      ProcessMessages messages,
      CutFiles cuts,
      RankState state) {
    this.environment = environment;
    this.settings = settings;
    this.messages = messages;
    this.cuts = cuts;
    this.state = state;
    listeners = environment.listeners().toArray(StateListener[]::new);
  }

  /** Goes on from a checkpoint; {@code finished} if no event will follow. */
  static RankRecorder resume(
      Environment environment,
      JobSettings settings,
      ProcessMessages messages,
      CutFiles cuts,
      SavedSeat saved,
      boolean finished)
      throws IOException {
    RankRecorder seat =
        new RankRecorder(environment, settings, messages, cuts, saved.rank().state());
    RankInfo info = seat.info();
    seat.early = null;
    seat.world = saved.world();
    seat.stoppedOutputs.addAll(saved.stopped());
    seat.files =
        RankFiles.resume(
            settings,
            info,
            seat.world.sharedBy(info),
            environment.clock().unixNanos(),
            saved.files());
    if (!finished) {
      seat.resumeOutputs(saved);
    }
    return seat;
  }

  RankInfo info() {
    return state.info();
  }

  RankState state() {
    return state;
  }

  boolean begun() {
    return files != null;
  }

  Path run() {
    return files.run();
  }

  RankFiles files() {
    return files;
  }

  void accept(EventBatch batch) throws IOException {
    if (batch.whole(0) instanceof RankInfo info && info.equals(state.info())) {
      return;
    }
    state.fold(batch);
    for (int row = 0; row < batch.size(); row++) {
      if (batch.type(row) == EventBatch.WHOLE) {
        note(batch.whole(row));
      }
    }
    for (StateListener listener : listeners) {
      listener.events(state.info(), batch);
    }
    if (early == null) {
      write(batch);
    } else {
      batch.forEach(early::add);
    }
  }

  /** Places the rank in a run, and writes the events that waited for that. */
  void begin() throws IOException {
    RankInfo info = info();
    files = RankFiles.create(settings, info, world.sharedBy(info), environment.clock().unixNanos());
    startOutputs(Optional.empty());
    early.replaceAll(event -> renumbered(event, info));
    write(EventBatch.of(early));
    early = null;
    messages.began(info, files.run());
  }

  /**
   * Checks that its files are still there, if names in the run's folder have come or gone.
   *
   * @param maxAge how old a look at the folder will do
   */
  void verify(FolderWatch folders, long maxAge) throws IOException {
    Object stamp = folders.stamp(run(), maxAge);
    if (!stamp.equals(folderStamp)) {
      files.verify();
      folderStamp = stamp;
    }
  }

  /**
   * Whether it is time for the checks that seldom find anything. The second round comes soon, since
   * daemons undo one another's links when their runs begin together.
   */
  boolean takeRound() {
    long now = environment.clock().steadyNanos();
    if (rounds > 0 && now - roundAt < 0) {
      return false;
    }
    long windows = rounds++ == 0 ? 1 : WINDOWS_PER_ROUND;
    roundAt = now + windows * TimeUnit.MILLISECONDS.toNanos(settings.windowMillis());
    return true;
  }

  /** Writes all that is pending; {@code last} if the stream is over. */
  SavedSeat flush(long aliveAt, boolean last) throws IOException {
    if (last) {
      files.verify();
    }
    RankFiles.Position position = files.flush(last);
    Map<String, Map<String, Long>> lengths = new LinkedHashMap<>();
    List<String> stopped = new ArrayList<>(stoppedOutputs);
    for (LiveOutput output : outputs) {
      lengths.put(output.name(), output.flush(last));
      if (output.stopped()) {
        stopped.add(output.name());
      }
    }
    return new SavedSeat(new NodeState.Rank(state, aliveAt), position, world, lengths, stopped);
  }

  /** Gives back the descriptors. What was not flushed is dropped. */
  void close() {
    if (files != null) {
      Quietly.close(files);
    }
    for (LiveOutput output : outputs) {
      output.close();
    }
  }

  private void note(Event event) {
    world = world.after(event);
    if (event instanceof Loss loss) {
      messages.lost(state, loss.cause());
    }
  }

  private void write(EventBatch batch) throws IOException {
    files.append(batch);
    if (outputs.length > 0) {
      batch.forEach(this::toOutputs);
    }
  }

  private void toOutputs(Event event) {
    for (LiveOutput output : outputs) {
      output.accept(event);
    }
  }

  /** The event, unless it describes the rank under an earlier number. */
  private static Event renumbered(Event event, RankInfo latest) {
    return event instanceof RankInfo old && old.rank() != latest.rank() ? latest : event;
  }

  private void startOutputs(Optional<SavedSeat> saved) {
    List<LiveOutput> started = new ArrayList<>();
    for (Output output : environment.outputs()) {
      if (!stoppedOutputs.contains(output.name())) {
        Optional<Map<String, Long>> lengths =
            saved.map(seat -> seat.outputs().getOrDefault(output.name(), Map.of()));
        LiveOutput.start(
                output,
                settings,
                info(),
                lengths,
                cuts,
                text -> messages.errorOnce(info().rank(), text))
            .ifPresent(started::add);
      }
    }
    outputs = started.toArray(new LiveOutput[0]);
  }

  /** A renumbered rank's outputs start again under its new number, with all that is kept. */
  private void resumeOutputs(SavedSeat saved) throws IOException {
    RankInfo info = info();
    boolean renumbered = saved.files().placedAs().rank() != info.rank();
    startOutputs(renumbered ? Optional.empty() : Optional.of(saved));
    if (outputs.length == 0) {
      return;
    }
    toOutputs(info);
    Consumer<Event> sink = event -> toOutputs(renumbered(event, info));
    Consumer<String> problems = text -> messages.errorOnce(info.rank(), text);
    if (renumbered) {
      HistoryReader.replay(files.historyFolder(), sink, problems);
    } else {
      HistoryReader.replayRecent(files.historyFolder(), sink, problems);
    }
    for (LiveOutput output : outputs) {
      output.unmute();
    }
  }
}
