package io.megatrace.state;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import io.megatrace.codec.ByteSource;
import io.megatrace.codec.NewerFormatException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * The stored form of a {@link NodeState}.
 *
 * <pre>
 * "MTSTATE" version header checksum-of-all-before zstd(ranks)
 * </pre>
 *
 * <p>The header holds what changes with every heartbeat, and zstd(readings), which change while a
 * job hangs. The rest stays the same, byte for byte, while no rank does anything, so a reader that
 * follows a hung job need not decode it again.
 */
public final class StateCodec {
  /** The most that a node's ranks may take once unpacked. */
  public static final int MAX_UNPACKED_BYTES = 256 << 20;

  private static final byte[] MAGIC = {'M', 'T', 'S', 'T', 'A', 'T', 'E'};

  /** The format that is written; {@link StateInput#version} tells the one that is being read. */
  static final int VERSION = 2;

  private static final int MAX_RANKS = 1 << 20;

  /** No block of a zstd frame is smaller than 4 bytes or unpacks to more than 128 KiB. */
  private static final long MAX_RATIO = 1 << 15;

  // Setting a context up costs more than packing a node's state.
  private static final Spares<ZstdCompressCtx> PACKERS =
      new Spares<>(() -> new ZstdCompressCtx().setLevel(1).setChecksum(true));
  private static final Spares<ZstdDecompressCtx> UNPACKERS = new Spares<>(ZstdDecompressCtx::new);

  private StateCodec() {}

  /** The bytes of a state. */
  public static byte[] encode(NodeState node) {
    StateOutput out = new StateOutput();
    out.write(MAGIC, 0, MAGIC.length);
    out.number(VERSION);
    out.text(node.run());
    out.text(node.node());
    out.text(node.host());
    out.bits(node.heartbeat());
    out.number(node.windowMillis());
    out.flag(node.left());
    out.number(node.ranks().size());
    node.ranks().forEach(rank -> out.number(node.heartbeat() - rank.aliveAt()));
    node.ranks().forEach(rank -> out.number(rank.lookedAt()));
    byte[] readings = packReadings(node.ranks());
    out.number(readings.length);
    out.write(readings);
    byte[] header = out.toByteArray();
    out.number(checksum(header, header.length));
    byte[] packed = pack(node.ranks());
    out.write(packed, 0, packed.length);
    return out.toByteArray();
  }

  /**
   * Restores a state. Its ranks fold further events exactly as if they had never been saved.
   *
   * @throws IOException if the bytes are no state, are damaged, or are of a newer version
   */
  public static NodeState decode(byte[] bytes) throws IOException {
    Header header = Header.read(bytes);
    List<RankState> states = unpack(bytes, header);
    unpackReadings(header, states);
    return header.with(states);
  }

  /**
   * Like {@link #decode(byte[])}, but shares the ranks of {@code previous} if they are unchanged.
   *
   * @param previous what {@code previousBytes} decoded to
   */
  public static NodeState decode(byte[] bytes, byte[] previousBytes, NodeState previous)
      throws IOException {
    Optional<NodeState> renewed = renew(bytes, previousBytes, previousBytes.length, previous);
    return renewed.isPresent() ? renewed.get() : decode(bytes);
  }

  /**
   * The state in the bytes, if it has the ranks of {@code previous}. Both then share them, with the
   * newer readings.
   *
   * @param previous what the first {@code length} of {@code previousBytes} decoded to
   */
  public static Optional<NodeState> renew(
      byte[] bytes, byte[] previousBytes, int length, NodeState previous) {
    try {
      Header own = Header.read(bytes);
      Header its = Header.read(previousBytes);
      if (own.version() != its.version()
          || own.aliveAt().length != its.aliveAt().length
          || !Arrays.equals(bytes, own.end(), bytes.length, previousBytes, its.end(), length)) {
        return Optional.empty();
      }
      List<RankState> states = previous.ranks().stream().map(NodeState.Rank::state).toList();
      if (!Arrays.equals(own.readings(), its.readings())) {
        unpackReadings(own, states);
      }
      return Optional.of(own.with(states));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static byte[] packReadings(List<NodeState.Rank> ranks) {
    if (ranks.stream().allMatch(rank -> rank.state().readings().entries().isEmpty())) {
      return new byte[0];
    }
    StateOutput out = new StateOutput();
    ranks.forEach(rank -> StoredReadings.write(out, rank.state().readings()));
    return PACKERS.use(zstd -> zstd.compress(out.toByteArray()));
  }

  private static void unpackReadings(Header header, List<RankState> states) throws IOException {
    if (header.readings().length > 0) {
      StateInput in = new StateInput(decompress(header.readings(), 0), header.version());
      for (RankState state : states) {
        state.keep(StoredReadings.read(in));
      }
    }
  }

  private static byte[] pack(List<NodeState.Rank> ranks) {
    StateOutput out = new StateOutput();
    try {
      for (NodeState.Rank rank : ranks) {
        rank.state().write(out);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("writing to memory failed", e);
    }
    return PACKERS.use(zstd -> zstd.compress(out.toByteArray()));
  }

  private static List<RankState> unpack(byte[] bytes, Header header) throws IOException {
    StateInput in = new StateInput(decompress(bytes, header.end()), header.version());
    List<RankState> ranks = new ArrayList<>();
    while (ranks.size() < header.aliveAt().length) {
      ranks.add(RankState.read(in, header.lookedAt()[ranks.size()]));
    }
    if (in.available() > 0) {
      throw in.damaged("bytes follow its last rank");
    }
    return ranks;
  }

  private static byte[] decompress(byte[] bytes, int start) throws IOException {
    int length = bytes.length - start;
    long size = length == 0 ? -1 : Zstd.getFrameContentSize(bytes, start, length);
    if (size < 0 || size > MAX_RATIO * length) {
      throw new IOException("the state is damaged: its ranks cannot be unpacked");
    }
    if (size > MAX_UNPACKED_BYTES) {
      throw new IOException(
          "the state unpacks to " + size + " bytes; the limit is " + MAX_UNPACKED_BYTES);
    }
    byte[] plain = new byte[(int) size];
    try {
      UNPACKERS.use(zstd -> zstd.decompressByteArray(plain, 0, plain.length, bytes, start, length));
    } catch (ZstdException e) {
      throw new IOException("the state is damaged: " + e.getMessage(), e);
    }
    return plain;
  }

  private static long checksum(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return crc.getValue();
  }

  private record Header(
      int version,
      String run,
      String node,
      String host,
      long heartbeat,
      int windowMillis,
      boolean left,
      long[] aliveAt,
      long[] lookedAt,
      byte[] readings,
      int end) {

    static Header read(byte[] bytes) throws IOException {
      StateInput in = open(bytes);
      String run = in.text();
      String node = in.text();
      String host = in.text();
      long heartbeat = in.bits();
      int windowMillis = in.integer();
      boolean left = in.flag();
      long[] aliveAt = new long[in.size(MAX_RANKS)];
      for (int i = 0; i < aliveAt.length; i++) {
        aliveAt[i] = heartbeat - in.number();
      }
      long[] lookedAt = new long[aliveAt.length];
      for (int i = 0; in.version() >= 2 && i < lookedAt.length; i++) {
        lookedAt[i] = in.number();
      }
      byte[] readings = in.readNBytes(in.version() >= 2 ? in.size(MAX_UNPACKED_BYTES) : 0);
      if (checksum(bytes, in.position()) != in.number()) {
        throw in.damaged("its header's checksum is wrong");
      }
      return new Header(
          in.version(),
          run,
          node,
          host,
          heartbeat,
          windowMillis,
          left,
          aliveAt,
          lookedAt,
          readings,
          in.position());
    }

    private static StateInput open(byte[] bytes) throws IOException {
      if (bytes.length <= MAGIC.length
          || !Arrays.equals(bytes, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
        throw new IOException("not a Megatrace state");
      }
      ByteSource start = new ByteSource("the state", bytes);
      start.skipNBytes(MAGIC.length);
      long version = start.number();
      if (version > VERSION) {
        throw new NewerFormatException("state", version, VERSION);
      }
      StateInput in = new StateInput(bytes, (int) version);
      in.skipNBytes(start.position());
      return in;
    }

    NodeState with(List<RankState> states) {
      List<NodeState.Rank> ranks = new ArrayList<>(states.size());
      for (RankState state : states) {
        ranks.add(new NodeState.Rank(state, aliveAt[ranks.size()], lookedAt[ranks.size()]));
      }
      return new NodeState(run, node, host, heartbeat, windowMillis, left, ranks);
    }
  }
}
