package io.megatrace.watch.kafka;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSpec;
import io.megatrace.watch.Beats;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * A file of what the daemons of a simulated job publish before and during a hang, so that a large
 * job is simulated once and sent many times. Times are nanoseconds since the job began.
 *
 * @param from when the first message is due
 * @param hangAt when the culprit made its last call
 */
public record MessageFile(
    Path file, int nodes, int culprit, long messages, long from, long hangAt) {
  /** Of each node. */
  public static final int RANKS_PER_NODE = 8;

  /** The default. */
  public static final int WINDOW_MILLIS = 3000;

  /** It makes a step of six calls take about a second. */
  public static final long LAYER_NANOS = 150_000_000;

  /** A rank's tables are full after 86 steps, so the last minute has states of the full size. */
  private static final int HANG_STEP = 150;

  private static final Duration FROM = Duration.ofSeconds(70);
  private static final Duration AFTER_THE_HANG = Duration.ofSeconds(20);
  private static final int BUFFER_BYTES = 1 << 20;
  private static final int TRAILER_BYTES = 2 * Integer.BYTES + 3 * Long.BYTES;

  /** Takes the messages in the order of their times. */
  public interface Sink {
    /** Takes one. */
    void accept(SimulatedMessages.Message message) throws InterruptedException;
  }

  /** Simulates a job in which one rank misses a call. */
  public static MessageFile make(int nodes, Path file) throws IOException {
    int culprit = nodes * RANKS_PER_NODE / 2 + 1;
    JobSpec job =
        JobSpec.of(nodes, RANKS_PER_NODE, 1)
            .steps(2 * HANG_STEP)
            .layers(2, LAYER_NANOS)
            .detail(JobSpec.Detail.PROGRESS)
            .plant(FindingKind.MISSING_CALL, culprit)
            .hangingIn(HANG_STEP);
    long[] messages = {0};
    try (var out =
        new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES))) {
      Beats.Sink sink =
          (at, host, state) -> {
            if (at >= FROM.toNanos()) {
              write(out, SimulatedMessages.of(at, host, state));
              messages[0]++;
            }
          };
      Beats beats = new Beats(job, "bench", WINDOW_MILLIS, sink);
      beats.play(AFTER_THE_HANG);
      out.writeInt(nodes);
      out.writeInt(culprit);
      out.writeLong(messages[0]);
      out.writeLong(FROM.toNanos());
      out.writeLong(beats.lastProgress(culprit));
    }
    return open(file);
  }

  /** One that {@link #make} wrote. */
  public static MessageFile open(Path file) throws IOException {
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      in.seek(in.length() - TRAILER_BYTES);
      return new MessageFile(
          file, in.readInt(), in.readInt(), in.readLong(), in.readLong(), in.readLong());
    }
  }

  /** The same without its beginning. */
  public MessageFile skipping(Duration time) {
    return new MessageFile(file, nodes, culprit, messages, from + time.toNanos(), hangAt);
  }

  /**
   * Reads the messages as those of a job whose first is due when it is read. Only the envelopes'
   * times move: a watcher compares those with its clock, and a state's only with other states'.
   */
  public void read(Sink sink) throws IOException, InterruptedException {
    Long shift = null;
    try (var in =
        new DataInputStream(new BufferedInputStream(new FileInputStream(file.toFile())))) {
      for (long i = 0; i < messages; i++) {
        long at = in.readLong();
        int host = in.readInt();
        int length = in.readInt();
        if (at < from) {
          in.skipNBytes(length);
        } else {
          byte[] value = new byte[length];
          in.readFully(value);
          Envelope saved = Envelope.parse(value);
          if (shift == null) {
            shift = TimeUnit.MILLISECONDS.toNanos(System.currentTimeMillis()) - saved.heartbeat();
          }
          Envelope envelope = shifted(saved, shift);
          sink.accept(new SimulatedMessages.Message(at, host, envelope.key(), envelope.toBytes()));
        }
      }
    }
  }

  private static Envelope shifted(Envelope old, long shift) {
    StateOrigin origin = old.origin();
    return new Envelope(
        new StateOrigin(
            origin.job(),
            origin.run(),
            origin.node(),
            origin.started() + shift,
            origin.world(),
            origin.worldSize(),
            origin.ranks()),
        old.writer(),
        old.sequence(),
        old.heartbeat() + shift,
        old.windowMillis(),
        old.last(),
        new Pulse(old.pulse().lastProgress() + shift, old.pulse().idleNanos()),
        old.state());
  }

  private static void write(DataOutputStream out, SimulatedMessages.Message message) {
    try {
      out.writeLong(message.at());
      out.writeInt(message.host());
      out.writeInt(message.value().length);
      out.write(message.value());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
