package io.megatrace.watch.kafka;

import io.megatrace.event.JobSettings;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * One Kafka message: a node's encoded state, behind enough of a header to file it, order it and
 * drop it without decoding it.
 *
 * <pre>
 * "MTKS"  version:u8  headerLength:u32  header  state  crc32c:u32      big-endian
 * </pre>
 *
 * A later release may append fields to the header and keep the version.
 *
 * @param writer a random number that names the publishing daemon's process
 * @param sequence rises with each state of that writer, whatever its clock does
 * @param heartbeat Unix nanoseconds
 * @param last whether the node will send no more, so that its silence means nothing
 * @param state empty if it was too large for the broker
 */
record Envelope(
    StateOrigin origin,
    long writer,
    long sequence,
    long heartbeat,
    int windowMillis,
    boolean last,
    Pulse pulse,
    byte[] state) {

  static final int MAX_BYTES = 16 << 20;
  static final int VERSION = 1;

  private static final int MAGIC = 0x4d544b53;
  private static final int FRAME_BYTES = 4 + 1 + 4 + 4;
  private static final int FIXED_HEADER_BYTES = 5 * 8 + 3 * 4 + 1 + 3 * 2 + Pulse.BYTES;
  private static final int MAX_TEXT_BYTES = 1024;
  private static final int MAX_RANKS = 1 << 16;

  static Envelope of(NodeState node, byte[] encoded, JobSettings job, long writer, long sequence) {
    boolean last =
        node.left() || node.ranks().stream().allMatch(rank -> rank.state().end().isPresent());
    return new Envelope(
        StateOrigin.of(node, job),
        writer,
        sequence,
        node.heartbeat(),
        node.windowMillis(),
        last,
        Pulse.of(node),
        encoded);
  }

  /** The record's key: each node has its own, so a large job spreads over the partitions. */
  byte[] key() {
    return text(origin.node());
  }

  Envelope withState(byte[] other) {
    return new Envelope(origin, writer, sequence, heartbeat, windowMillis, last, pulse, other);
  }

  /** Whether this is news to one who holds {@code other}, of the same node. */
  boolean supersedes(Envelope other) {
    return writer == other.writer ? sequence > other.sequence : heartbeat > other.heartbeat;
  }

  byte[] toBytes() {
    List<byte[]> texts = List.of(text(origin.job()), text(origin.run()), text(origin.node()));
    int header =
        FIXED_HEADER_BYTES
            + texts.stream().mapToInt(text -> text.length).sum()
            + 4 * origin.ranks().size();
    ByteBuffer out = ByteBuffer.allocate(FRAME_BYTES + header + state.length);
    out.putInt(MAGIC).put((byte) VERSION).putInt(header);
    out.putLong(writer).putLong(sequence).putLong(heartbeat).putInt(windowMillis);
    out.put((byte) (last ? 1 : 0));
    texts.forEach(text -> out.putShort((short) text.length).put(text));
    out.putLong(origin.started()).putLong(origin.world()).putInt(origin.worldSize());
    out.putInt(origin.ranks().size());
    origin.ranks().forEach(out::putInt);
    out.putLong(pulse.lastProgress()).putLong(pulse.idleNanos());
    out.put(state);
    return out.putInt(checksum(out.array())).array();
  }

  /** Reads a message. The exception says what is wrong with it, in words that never vary. */
  static Envelope parse(byte[] message) throws IOException {
    if (message == null
        || message.length < FRAME_BYTES
        || ByteBuffer.wrap(message).getInt() != MAGIC) {
      throw new IOException("it is not a node's state");
    }
    if (message.length > MAX_BYTES) {
      throw new IOException("it is larger than 16 MiB");
    }
    ByteBuffer in = ByteBuffer.wrap(message).position(4);
    if (Byte.toUnsignedInt(in.get()) > VERSION) {
      throw new IOException("its format is newer than version " + VERSION + ": upgrade megatrace");
    }
    int header = in.getInt();
    int end = message.length - 4;
    if (in.getInt(end) != checksum(message) || header < 0 || header > end - in.position()) {
      throw new IOException("it is damaged");
    }
    int stateAt = in.position() + header;
    try {
      return parseHeader(in.limit(stateAt), Arrays.copyOfRange(message, stateAt, end));
    } catch (BufferUnderflowException e) {
      throw new IOException("its header is cut short", e);
    }
  }

  private static Envelope parseHeader(ByteBuffer in, byte[] state) throws IOException {
    long writer = in.getLong();
    long sequence = in.getLong();
    long heartbeat = in.getLong();
    int window = in.getInt();
    boolean last = (in.get() & 1) != 0;
    StateOrigin origin =
        new StateOrigin(
            text(in), text(in), text(in), in.getLong(), in.getLong(), in.getInt(), ranks(in));
    if (heartbeat < 0 || window < 0 || origin.started() < 0) {
      throw new IOException("it holds a negative time");
    }
    Pulse pulse = in.hasRemaining() ? new Pulse(in.getLong(), in.getLong()) : Pulse.UNKNOWN;
    return new Envelope(origin, writer, sequence, heartbeat, window, last, pulse, state);
  }

  private static List<Integer> ranks(ByteBuffer in) throws IOException {
    int count = in.getInt();
    if (count < 0 || count > Math.min(MAX_RANKS, in.remaining() / 4)) {
      throw new IOException("its count of ranks is impossible");
    }
    List<Integer> ranks = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      ranks.add(in.getInt());
    }
    return ranks;
  }

  private static String text(ByteBuffer in) throws IOException {
    int length = Short.toUnsignedInt(in.getShort());
    if (length > MAX_TEXT_BYTES) {
      throw new IOException("it holds a name that is too long");
    }
    byte[] bytes = new byte[length];
    in.get(bytes);
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static byte[] text(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    return bytes.length > MAX_TEXT_BYTES ? Arrays.copyOf(bytes, MAX_TEXT_BYTES) : bytes;
  }

  private static int checksum(byte[] message) {
    CRC32C crc = new CRC32C();
    crc.update(message, 0, message.length - 4);
    return (int) crc.getValue();
  }
}
