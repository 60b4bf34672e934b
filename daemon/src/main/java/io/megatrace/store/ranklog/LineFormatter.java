package io.megatrace.store.ranklog;

import io.megatrace.event.JobSettings;
import io.megatrace.event.OpKind;
import io.megatrace.event.RankInfo;
import io.megatrace.record.Column;
import io.megatrace.record.EventBatch;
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
  private byte[] head;
  private long headSecond;
  private long headSave;

  LineFormatter(JobSettings settings, RankInfo rank) {
    this(rank.rank(), settings.prefixed() ? prefixes(settings, rank) : "", rank.gpuPci());
  }

  /** For the plain layout. */
  LineFormatter(int rank) {
    this(rank, "", "");
  }

  private LineFormatter(int rank, String prefixes, String gpuPci) {
    this.prefixes = prefixes;
    prefixed = !prefixes.isEmpty();
    String who = "] [Rank " + rank + "] ";
    for (OpKind kind : OpKind.values()) {
      String function =
          prefixed
              ? "[PCI " + field(gpuPci) + "] [Fun nccl" + kind.label() + "] [Data "
              : "Fun " + kind.label() + " Data ";
      functions[kind.ordinal()] = bytes(who + function);
    }
    peerLabel = bytes(separator() + "peer ");
  }

  /** What a line of that save has. No user's text can look like it. */
  static String saveField(long saveCount) {
    return "[save_count " + saveCount + "]";
  }

  /** Appends the line of the operation in a row. */
  void format(EventBatch batch, int row, long saveCount, LineBuffer out) {
    OpKind kind = batch.kind(row);
    long time = Math.max(0, batch.get(row, Column.TIME));
    out.write(head(time / NANOS, saveCount));
    out.nanos((int) (time % NANOS));
    out.write(functions[kind.ordinal()]);
    out.unsigned(batch.get(row, Column.COUNT));
    out.write(streams.of(batch.get(row, Column.STREAM)));
    out.signed(batch.get(row, Column.OP_COUNT));
    out.write(comms.of(batch.get(row, Column.COMM)));
    if (kind.pointToPoint()) {
      out.write(peerLabel);
      out.signed(batch.get(row, Column.PEER));
    }
    if (prefixed) {
      out.write(']');
    }
    out.write('\n');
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
