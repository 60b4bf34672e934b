package io.megatrace.store.ranklog;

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
  private final ModelLines models = new ModelLines();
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
    models.begin(run);
    for (int call = 0; call < run.size(); call = models.copy(call + 1, out)) {
      int start = out.size();
      Operation form = run.form(call).operation();
      format(form, run.time(call), run.count(call), run.opCount(call), saveCount, out);
      models.add(call, out, start, timeEnd, countEnd, opCountEnd);
    }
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
