package io.megatrace.format.ranklog;

import io.megatrace.event.JobSettings;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainRun;
import io.megatrace.event.RankInfo;
import java.nio.charset.StandardCharsets;
import java.util.function.LongFunction;
import java.util.regex.Pattern;

/** Formats one rank's lines in either layout. What seldom changes is kept as ready bytes. */
final class LineFormatter {
  /** No line is longer. */
  static final int MAX_LINE = 4096;

  private static final int MAX_FIELD = 128;
  private static final long NANOS = 1_000_000_000L;
  private static final Pattern UNSAFE = Pattern.compile("[\\[\\]\\p{C}\\p{Z}]");
  private static final int SLOT_BITS = 6;
  private static final long[] LEAST_OF_MAGNITUDE = {
    0, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000
  };
  private static final int MAGNITUDES = LEAST_OF_MAGNITUDE.length;

  /** The texts of the values that came last, of a field that has few. */
  private static final class Texts {
    private final long[] values = new long[1 << SLOT_BITS];
    private final byte[][] texts = new byte[1 << SLOT_BITS][];
    private final LongFunction<String> wording;

    Texts(LongFunction<String> wording) {
      this.wording = wording;
    }

    byte[] of(long value) {
      int slot = (int) (value * 0x9E3779B97F4A7C15L >>> Long.SIZE - SLOT_BITS);
      if (texts[slot] == null || values[slot] != value) {
        texts[slot] = bytes(wording.apply(value));
        values[slot] = value;
      }
      return texts[slot];
    }
  }

  private final boolean prefixed;
  private final String prefixes;
  private final byte[][] functions = new byte[OpKind.values().length][];
  private final byte[] peerLabel;
  private final Texts streams = new Texts(this::stream);
  private final Texts comms = new Texts(this::groupHash);
  private byte[] head;
  private long headSecond;
  private long headSave;

  // Where the last line's numbers end.
  private int timeEnd;
  private int countEnd;
  private int opCountEnd;

  LineFormatter(JobSettings settings, RankInfo rank) {
    prefixed = settings.prefixed();
    prefixes = prefixed ? prefixes(settings, rank) : "";
    String who = "] [Rank " + rank.rank() + "] ";
    for (OpKind kind : OpKind.values()) {
      String function =
          prefixed
              ? "[PCI " + field(rank.gpuPci()) + "] [Fun nccl" + kind.label() + "] [Data "
              : "Fun " + kind.label() + " Data ";
      functions[kind.ordinal()] = bytes(who + function);
    }
    peerLabel = bytes(separator() + "peer ");
  }

  /** What a line of that save has. No user's text can look like it. */
  static String saveField(long saveCount) {
    return "[save_count " + saveCount + "]";
  }

  void format(Operation operation, long saveCount, LineBuffer out) {
    format(operation, operation.time(), operation.count(), operation.opCount(), saveCount, out);
  }

  /** Most lines are copied from an earlier one of the same form and a count of about that size. */
  void format(PlainRun run, long saveCount, LineBuffer out) {
    ModelLine[] models = new ModelLine[run.forms() * MAGNITUDES];
    for (int call = 0; call < run.size(); call++) {
      long time = run.time(call);
      long count = run.count(call);
      long opCount = run.opCount(call);
      int slot = run.formIndex(call) * MAGNITUDES + magnitude(count);
      if (models[slot] == null || !models[slot].copy(time, count, opCount, out)) {
        int start = out.size();
        format(run.form(call).operation(), time, count, opCount, saveCount, out);
        models[slot] = model(start, time, count, opCount, out);
      }
    }
  }

  /** The number of digits less one, with all large counts alike. */
  private static int magnitude(long count) {
    int estimate =
        Math.min((Long.SIZE - Long.numberOfLeadingZeros(count)) * 77 >> 8, MAGNITUDES - 1);
    return count < LEAST_OF_MAGNITUDE[estimate] ? estimate - 1 : estimate;
  }

  /** The line just made, or null if it does not show its numbers as they are. */
  private ModelLine model(int start, long time, long count, long opCount, LineBuffer out) {
    // Digits would take a time in the first second for a shorter number than the line shows.
    if (time < NANOS || count < 0 || opCount < 0) {
      return null;
    }
    byte[] bytes = out.bytes();
    return new ModelLine(
        start,
        out.size() - start,
        new Digits(bytes, start, timeEnd, time),
        new Digits(bytes, start, countEnd, count),
        new Digits(bytes, start, opCountEnd, opCount));
  }

  /** The line of an operation that differs from this one in its time and its two counts. */
  private void format(
      Operation operation, long called, long count, long opCount, long saveCount, LineBuffer out) {
    out.reserve(MAX_LINE);
    long time = Math.max(0, called);
    out.put(head(time / NANOS, saveCount));
    out.nanos((int) (time % NANOS));
    timeEnd = out.size();
    out.put(functions[operation.kind().ordinal()]);
    out.unsigned(count);
    countEnd = out.size();
    out.put(streams.of(operation.stream()));
    out.signed(opCount);
    opCountEnd = out.size();
    out.put(comms.of(operation.comm()));
    if (operation.kind().pointToPoint()) {
      out.put(peerLabel);
      out.signed(operation.peer());
    }
    if (prefixed) {
      out.put(']');
    }
    out.put('\n');
  }

  private byte[] head(long second, long saveCount) {
    if (head == null || second != headSecond || saveCount != headSave) {
      head = bytes(prefixes + saveField(saveCount) + " [" + second + ".");
      headSecond = second;
      headSave = saveCount;
    }
    return head;
  }

  private String stream(long stream) {
    return separator() + "stream 0x" + Long.toHexString(stream) + separator() + "opCount ";
  }

  private String groupHash(long comm) {
    return separator() + "groupHash " + (prefixed ? "0x" + Long.toHexString(comm) : comm);
  }

  private String separator() {
    return prefixed ? "] [" : " ";
  }

  private static String prefixes(JobSettings settings, RankInfo rank) {
    String job = field(settings.variable("TRAIN_JOB_ID").orElse(""));
    String round = field(settings.restart() < 0 ? "" : Integer.toString(settings.restart()));
    return "[" + String.join("] [", job, round, field(rank.address()), field(rank.host())) + "] ";
  }

  /** Users' text as one word that can neither end its brackets nor its line. */
  private static String field(String text) {
    String cut = text.substring(0, Math.min(text.length(), MAX_FIELD));
    return cut.isEmpty() ? "unknown" : UNSAFE.matcher(cut).replaceAll("_");
  }

  private static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
