package io.megatrace.source;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The events of a run that is not simply one folder: its ranks alone, under its numbers. */
final class RunRecording implements Recording {
  private final String name;
  private final List<Stream> streams = new ArrayList<>();

  RunRecording(String name, List<RunDirectory> folders, List<NodeState> nodes) {
    this.name = name;
    Map<List<Long>, RankInfo> wanted = new HashMap<>();
    nodes.stream()
        .flatMap(node -> node.ranks().stream())
        .map(rank -> rank.state().info())
        .forEach(info -> wanted.put(key(info), info));
    for (RunDirectory folder : folders) {
      for (Stream stream : folder.streams()) {
        RankInfo info = wanted.remove(key(stream.info()));
        if (info != null) {
          streams.add(new Renumbered(stream, info));
        }
      }
    }
    streams.sort(Comparator.comparingInt(stream -> stream.info().rank()));
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public List<Stream> streams() {
    return streams;
  }

  private static List<Long> key(RankInfo info) {
    return List.of(info.process(), (long) info.seat());
  }

  private record Renumbered(Stream stored, RankInfo info) implements Stream {
    @Override
    public Optional<Map<String, String>> ncclSettings() throws IOException {
      return stored.ncclSettings();
    }

    @Override
    public void replay(Consumer<Event> sink, Consumer<String> problems) throws IOException {
      stored.replay(renumbering(sink), problems);
    }

    @Override
    public void replayFrom(long time, Consumer<Event> sink, Consumer<String> problems)
        throws IOException {
      stored.replayFrom(time, renumbering(sink), problems);
    }

    private Consumer<Event> renumbering(Consumer<Event> sink) {
      return event ->
          sink.accept(
              event instanceof RankInfo old ? old.withRank(info.rank(), info.worldSize()) : event);
    }
  }
}
